// The private notes as a service that shares nothing with the scaffold, and needs only Node.js.
import { randomUUID, scryptSync } from "node:crypto";
import { createServer } from "node:http";

const STATUS = { invalid: 422, unauthenticated: 401, forbidden: 403, not_found: 404, conflict: 409 };
const users = new Map(), tokens = new Map(), notes = new Map(), streams = new Map();
let lastId = 100;

function need(condition, error) {
  if (!condition) throw { error };
}

const hash = (password, salt) => scryptSync(password, salt, 16, { N: 16 }).toString("hex");

function save(note, event) {
  need(typeof note.text === "string" && typeof note.slug === "string", "invalid");
  need(Number.isInteger(note.stars) && note.stars >= 1, "invalid");
  need(![...notes.values()].some((other) => other.slug === note.slug && other.id !== note.id), "conflict");
  notes.set(note.id, note);
  return announce(note, event);
}

function announce(note, event) {
  for (const [stream, user] of streams) {
    if (user === note.owner_id) stream.write(`event: change\r\ndata:${JSON.stringify({ event, id: note.id })}\r\n\r\n`);
  }
  return note;
}

function answer({ method, url, headers }, { email, password, ...fields }, response) {
  if (url === "/auth/register") {
    need(email?.includes("@") && [...(password ?? "")].length >= 8, "invalid");
    need(!users.has(email), "conflict");
    users.set(email, { id: ++lastId, key: hash(password, email) });
    return [201, { id: lastId, email }];
  }
  if (url === "/auth/login") {
    need(users.get(email)?.key === hash(password, email), "unauthenticated");
    const token = randomUUID();
    tokens.set(token, users.get(email).id);
    return [200, { token, expires_at: new Date(Date.now() + 864e5) }];
  }
  const token = headers.authorization?.slice(7), user = tokens.get(token);
  need(user, "unauthenticated");
  if (url === "/auth/logout") return tokens.delete(token) && [204];
  if (url === "/events") {
    response.writeHead(200, { "Content-Type": "text/event-stream" }).flushHeaders();
    streams.set(response, user);
    return null;
  }
  const id = Number(url.split("/")[2]), note = notes.get(id);
  if (!id && method === "GET") {
    const query = new URLSearchParams(url.split("?")[1]);
    const limit = Number(query.get("limit") ?? 50), offset = Number(query.get("offset") ?? 0);
    need([limit, offset].every(Number.isInteger) && limit >= 1 && limit <= 200 && offset >= 0, "invalid");
    return [200, [...notes.values()].filter((each) => each.owner_id === user).reverse().slice(offset, offset + limit)];
  }
  if (!id) return [201, save({ ...fields, id: ++lastId, owner_id: user }, "note.created")];
  need(note, "not_found");
  need(note.owner_id === user, "forbidden");
  if (method === "PATCH") return [200, save({ ...note, ...fields, id, owner_id: user }, "note.updated")];
  if (method === "DELETE") return notes.delete(id) && announce(note, "note.deleted") && [204];
  return [200, note];
}

createServer(async (request, response) => {
  let text = "", reply;
  for await (const part of request) text += part;
  try {
    reply = answer(request, JSON.parse(text || "{}"), response);
  } catch ({ error = "invalid" }) {
    reply = [STATUS[error], { error, message: error }];
  }
  if (reply) response.writeHead(reply[0], { "Content-Type": "application/json" }).end(JSON.stringify(reply[1]));
}).listen(process.env.PORT, "127.0.0.1");
