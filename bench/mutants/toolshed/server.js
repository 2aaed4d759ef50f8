'use strict';
// Tool shed. `node server.js` serves; `node server.js grant EMAIL ROLE` gives a role.

const crypto = require('node:crypto');
const fs = require('node:fs');
const http = require('node:http');
const { promisify } = require('node:util');

const scrypt = promisify(crypto.scrypt);
const ROLES = ['member', 'steward'];
const DAY_MS = 24 * 60 * 60 * 1000;
const MAX_OUT = 2;
const MAX_EXTENSIONS = 2;

// ---- storage

const DB_FILE = 'shed.json';
const db = fs.existsSync(DB_FILE)
  ? JSON.parse(fs.readFileSync(DB_FILE, 'utf8'))
  : { next: {}, sessions: {}, users: [], shelves: [], tools: [], loans: [], reviews: [] };

function writeAtomically(file, text) {
  fs.writeFileSync(`${file}.tmp`, text);
  fs.renameSync(`${file}.tmp`, file);
}

const save = () => writeAtomically(DB_FILE, JSON.stringify(db));

function insert(table, fields) {
  db.next[table] = (db.next[table] ?? 0) + 1;
  const row = { id: db.next[table], ...fields };
  db[table].push(row);
  return row;
}

function remove(table, row) {
  db[table].splice(db[table].indexOf(row), 1);
}

function get(table, id) {
  return db[table].find((row) => row.id === id) ?? fail('not_found', `No ${id} among the ${table}.`);
}

// Roles live in files of their own, so that `grant` never writes the server's data.
const roleFile = (user) => `role-${user.id}.txt`;
const roleOf = (user) => (fs.existsSync(roleFile(user)) ? fs.readFileSync(roleFile(user), 'utf8') : ROLES[0]);

// ---- refusals

const STATUS = { invalid: 422, unauthenticated: 401, forbidden: 403, not_found: 404, conflict: 409, limit_reached: 429 };

class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

function fail(code, message) {
  throw new Refusal(code, message);
}

// ---- money and time

const scaleOf = (amount) => (amount.split('.')[1] ?? '').length;

function units(amount, scale) {
  const [whole, fraction = ''] = amount.split('.');
  return BigInt(whole + fraction.padEnd(scale, '0'));
}

function compareMoney(a, b) {
  const scale = Math.max(scaleOf(a), scaleOf(b));
  return Math.sign(Number(units(a, scale) - units(b, scale)));
}

function sumMoney(amounts) {
  const scale = Math.max(2, ...amounts.map(scaleOf));
  const digits = String(amounts.reduce((sum, a) => sum + units(a, scale), 0n)).padStart(scale + 1, '0');
  return `${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

// Instants are kept in UTC with six decimals, so they sort as text.
function stamp(ms, fraction) {
  const iso = new Date(ms).toISOString();
  if (iso.length !== 24) fail('invalid', 'That time is out of range.');
  return `${iso.slice(0, 19)}.${(fraction ?? iso.slice(20, 23)).padEnd(6, '0').slice(0, 6)}+00:00`;
}

const now = () => stamp(Date.now());
const compareText = (a, b) => (a < b ? -1 : a > b ? 1 : 0);

function isDay(value) {
  const ms = Date.parse(`${value}T00:00:00Z`);
  return /^\d{4}-\d\d-\d\d$/.test(value) && !Number.isNaN(ms) && new Date(ms).toISOString().startsWith(value);
}

// ---- validation: each parser takes (value, name) and gives the value to store

const bad = (name, what) => fail('invalid', `${name} must be ${what}.`);

const text = (min, max) => (value, name) => {
  if (typeof value !== 'string') bad(name, 'text');
  const length = [...value].length;
  return length >= min && length <= max ? value : bad(name, `${min} to ${max} characters long`);
};
const matching = (pattern) => (value, name) =>
  typeof value === 'string' && pattern.test(value) ? value : bad(name, `like ${pattern}`);
const integer = (min = -Infinity, max = Infinity) => (value, name) =>
  Number.isInteger(value) && value >= min && value <= max ? value : bad(name, 'a whole number in range');
const boolean = (value, name) => (typeof value === 'boolean' ? value : bad(name, 'true or false'));
const oneOf = (...options) => (value, name) => (options.includes(value) ? value : bad(name, options.join(' or ')));
const nullable = (parser) => (value, name) => (value === null ? null : parser(value, name));
const day = (value, name) => (isDay(value) ? value : bad(name, 'a day'));
const emailAddress = (value, name) => matching(/^[^\s@]+@[^\s@]+\.[^\s@]+$/)(value, name).toLowerCase();

const money = (min, max) => (value, name) => {
  matching(/^-?\d+(\.\d+)?$/)(value, name);
  return compareMoney(value, min) >= 0 && compareMoney(value, max) <= 0 ? value : bad(name, `${min} to ${max}`);
};

function instant(value, name) {
  const form = /^(.{10})[Tt ]((?:[01]\d|2[0-3]):\d\d(?::\d\d)?)(?:\.(\d+))?([Zz]|[+-]\d\d:\d\d)?$/;
  const [, date, time, fraction = '', zone = 'Z'] = (typeof value === 'string' && form.exec(value)) || [];
  const ms = Date.parse(`${date}T${time}${zone.toUpperCase()}`);
  if (!isDay(date) || Number.isNaN(ms)) bad(name, 'a date and time');
  return stamp(ms, fraction);
}

const fromDigits = (parser) => (value, name) => parser(/^-?\d+$/.test(value) ? Number(value) : NaN, name);
const queryId = fromDigits(integer());
const queryFlag = (value, name) => oneOf('true', 'false')(value, name) === 'true';

function jsonBody(ctx) {
  let body;
  try {
    body = JSON.parse(ctx.raw || '{}');
  } catch {
    bad('The body', 'JSON');
  }
  return body && typeof body === 'object' && !Array.isArray(body) ? body : bad('The body', 'an object');
}

function readAll(ctx, shape, defaults = {}) {
  const body = { ...defaults, ...jsonBody(ctx) };
  return Object.fromEntries(Object.entries(shape).map(([name, parser]) => [name, parser(body[name], name)]));
}

function readChanges(ctx, shape) {
  const body = jsonBody(ctx);
  const given = Object.entries(shape).filter(([name]) => body[name] !== undefined);
  return Object.fromEntries(given.map(([name, parser]) => [name, parser(body[name], name)]));
}

function param(ctx, name, parser, fallback) {
  return ctx.query.has(name) ? parser(ctx.query.get(name), name) : fallback;
}

function filtered(ctx, rows, filters) {
  let kept = rows;
  for (const [name, parser] of Object.entries(filters)) {
    const wanted = param(ctx, name, parser);
    if (wanted !== undefined) kept = kept.filter((row) => row[name] === wanted);
  }
  return kept;
}

function page(ctx, rows, order) {
  const limit = param(ctx, 'limit', fromDigits(integer(1, 200)), 50);
  const offset = param(ctx, 'offset', fromDigits(integer(0)), 0);
  return [...rows].sort(order).slice(offset, offset + limit);
}

// ---- routing

const routes = [];

function route(line, status, handler) {
  const [method, path] = line.split(' ');
  routes.push({ method, pattern: new RegExp(`^${path.replace(':id', '([^/]+)')}$`), status, handler });
}

const target = (ctx, table) => get(table, queryId(ctx.id, 'The id'));

// ---- accounts

const digest = (token) => crypto.createHash('sha256').update(token).digest('hex');
const hashPassword = async (password, salt) => (await scrypt(password, salt, 32, { N: 1024 })).toString('hex');
const userByEmail = (email) => db.users.find((user) => user.email === email);
const isSteward = (user) => roleOf(user) === 'steward';

function signedIn(ctx) {
  const session = db.sessions[digest(ctx.token)];
  if (!session || session.expires <= Date.now()) fail('unauthenticated', 'Please log in.');
  return get('users', session.userId);
}

function stewardOnly(ctx) {
  if (!isSteward(signedIn(ctx))) fail('forbidden', 'Only stewards may do that.');
}

route('POST /auth/register', 201, async (ctx) => {
  const { email, password } = readAll(ctx, { email: emailAddress, password: text(8, Infinity) });
  const salt = crypto.randomBytes(12).toString('hex');
  const hash = await hashPassword(password, salt);
  if (userByEmail(email)) fail('conflict', 'That address is registered already.');
  const user = insert('users', { email, salt, hash });
  save();
  return { id: user.id, email, role: roleOf(user) };
});

route('POST /auth/login', 200, async (ctx) => {
  const { email, password } = readAll(ctx, { email: text(0, Infinity), password: text(0, Infinity) });
  const user = userByEmail(email.toLowerCase());
  if (!user || (await hashPassword(password, user.salt)) !== user.hash) fail('unauthenticated', 'Wrong login.');
  const token = `shed~${crypto.randomBytes(25).toString('base64')}`;
  const expires = Date.now() + DAY_MS;
  db.sessions[digest(token)] = { userId: user.id, expires };
  save();
  return { token, expires_at: stamp(expires), token_type: 'Bearer' };
});

route('POST /auth/logout', 204, (ctx) => {
  signedIn(ctx);
  delete db.sessions[digest(ctx.token)];
  save();
});

// ---- events

const streams = new Set();
const maySeeLoan = (user, loan) => loan.borrower_id === user.id || isSteward(user);

function publish(event, id, audience = () => true) {
  for (const { user, res } of streams) {
    if (audience(user)) res.write(`data: ${JSON.stringify({ event, id })}\n\n`);
  }
}

const publishLoan = (change, loan) => publish(`loan.${change}`, loan.id, (user) => maySeeLoan(user, loan));

route('GET /events', 200, (ctx) => {
  const stream = { user: signedIn(ctx), res: ctx.res };
  ctx.res.writeHead(200, { 'Content-Type': 'text/event-stream; charset=utf-8', 'Cache-Control': 'no-cache' });
  ctx.res.write('retry: 3000\n\n: welcome\n\n');
  streams.add(stream);
  ctx.res.on('close', () => streams.delete(stream));
});

// ---- shelves

const SHELF = { label: text(1, 20), outdoors: boolean };

function checkLabel(label, self) {
  if (db.shelves.some((shelf) => shelf.label === label && shelf !== self)) fail('conflict', 'That label is in use.');
}

route('POST /shelves', 201, (ctx) => {
  stewardOnly(ctx);
  const fields = readAll(ctx, SHELF, { outdoors: false });
  checkLabel(fields.label);
  const shelf = insert('shelves', fields);
  save();
  return shelf;
});

route('GET /shelves', 200, (ctx) => {
  signedIn(ctx);
  return page(ctx, filtered(ctx, db.shelves, { outdoors: queryFlag }), (a, b) => compareText(a.label, b.label));
});

route('GET /shelves/:id', 200, (ctx) => {
  signedIn(ctx);
  return target(ctx, 'shelves');
});

route('PATCH /shelves/:id', 200, (ctx) => {
  stewardOnly(ctx);
  const shelf = target(ctx, 'shelves');
  const changes = readChanges(ctx, SHELF);
  checkLabel(changes.label, shelf);
  Object.assign(shelf, changes);
  save();
  return shelf;
});

route('DELETE /shelves/:id', 204, (ctx) => {
  stewardOnly(ctx);
  const shelf = target(ctx, 'shelves');
  for (const tool of db.tools.filter((t) => t.shelf_id === shelf.id)) tool.shelf_id = null;
  remove('shelves', shelf);
  save();
});

// ---- tools

const TOOL = {
  name: text(1, 60),
  kind: oneOf('garden', 'hand', 'power'),
  deposit: money('0', '500'),
  shelf_id: nullable(integer()),
  in_repair: boolean,
  donor_phone: nullable(text(0, 30)),
};
const NEW_TOOL = { ...TOOL, tag: matching(/^[A-Z]{2}-[0-9]{3}$/) };

function showTool({ donor_phone: _hidden, ...tool }) {
  return { ...tool, links: { self: `/tools/${tool.id}` } };
}

route('POST /tools', 201, (ctx) => {
  stewardOnly(ctx);
  const fields = readAll(ctx, NEW_TOOL, { shelf_id: null, in_repair: false, donor_phone: null });
  if (fields.shelf_id !== null) get('shelves', fields.shelf_id);
  if (db.tools.some((tool) => tool.tag === fields.tag)) fail('conflict', 'That tag is in use.');
  const tool = insert('tools', { ...fields, added_at: now() });
  save();
  publish('tool.created', tool.id);
  return showTool(tool);
});

route('GET /tools', 200, (ctx) => {
  const tools = filtered(ctx, db.tools, { kind: TOOL.kind, shelf_id: queryId, in_repair: queryFlag });
  return page(ctx, tools, (a, b) => compareMoney(a.deposit, b.deposit)).map(showTool);
});

route('GET /tools/:id', 200, (ctx) => showTool(target(ctx, 'tools')));

route('PATCH /tools/:id', 200, (ctx) => {
  stewardOnly(ctx);
  const tool = target(ctx, 'tools');
  const changes = readChanges(ctx, TOOL);
  if (changes.shelf_id != null) get('shelves', changes.shelf_id);
  Object.assign(tool, changes);
  save();
  publish('tool.updated', tool.id);
  return showTool(tool);
});

route('DELETE /tools/:id', 204, (ctx) => {
  stewardOnly(ctx);
  const tool = target(ctx, 'tools');
  if (db.loans.some((loan) => loan.tool_id === tool.id)) fail('conflict', 'The tool has loans.');
  db.reviews = db.reviews.filter((review) => review.tool_id !== tool.id);
  remove('tools', tool);
  save();
  publish('tool.deleted', tool.id);
});

// ---- loans

const isOut = (loan) => loan.state === 'out';
const loansOut = (user) => db.loans.filter((loan) => loan.borrower_id === user.id && isOut(loan));

function visibleLoan(ctx) {
  const user = signedIn(ctx);
  const loan = target(ctx, 'loans');
  return maySeeLoan(user, loan) ? loan : fail('forbidden', 'That is not your loan.');
}

route('GET /loans', 200, (ctx) => {
  const user = signedIn(ctx);
  const dueOn = param(ctx, 'day', day, '');
  const loans = filtered(ctx, db.loans, { tool_id: queryId, state: oneOf('out', 'returned') })
    .filter((loan) => maySeeLoan(user, loan))
    .filter((loan) => loan.due_at.startsWith(dueOn));
  return page(ctx, loans, (a, b) => compareText(a.due_at, b.due_at));
});

route('GET /loans/:id', 200, visibleLoan);

route('POST /tools/:id/borrow', 201, (ctx) => {
  const user = signedIn(ctx);
  const tool = target(ctx, 'tools');
  const { due_at } = readAll(ctx, { due_at: instant });
  if (due_at <= now()) bad('due_at', 'in the future');
  if (tool.in_repair) fail('conflict', 'The tool is in repair.');
  if (db.loans.some((loan) => loan.tool_id === tool.id && isOut(loan))) fail('conflict', 'The tool is out.');
  if (loansOut(user).length >= MAX_OUT) fail('limit_reached', 'Bring a tool back first.');
  const loan = insert('loans', { borrower_id: user.id, tool_id: tool.id, due_at, state: 'out', extensions: 0, taken_at: now() });
  save();
  publishLoan('created', loan);
  return loan;
});

route('POST /loans/:id/return', 200, (ctx) => {
  const loan = visibleLoan(ctx);
  if (!isOut(loan)) fail('conflict', 'It is back already.');
  loan.state = 'returned';
  save();
  publishLoan('updated', loan);
  return loan;
});

route('POST /loans/:id/extend', 200, (ctx) => {
  const user = signedIn(ctx);
  const loan = target(ctx, 'loans');
  if (loan.borrower_id !== user.id) fail('forbidden', 'Only the borrower may extend.');
  const { days } = readAll(ctx, { days: integer(1, 14) }, { days: 7 });
  if (!isOut(loan)) fail('conflict', 'The loan is over.');
  if (loan.extensions >= MAX_EXTENSIONS) fail('limit_reached', 'No more extensions.');
  loan.due_at = stamp(Date.parse(loan.due_at) + days * DAY_MS, loan.due_at.slice(20, 26));
  loan.extensions += 1;
  save();
  publishLoan('updated', loan);
  return loan;
});

route('GET /me/balance', 200, (ctx) => {
  const deposits = loansOut(signedIn(ctx)).map((loan) => get('tools', loan.tool_id).deposit);
  return { tools_out: deposits.length, deposits: sumMoney(deposits), currency: 'EUR' };
});

// ---- reviews

const REVIEW = { stars: integer(1, 5), text: nullable(text(0, 200)) };

route('POST /reviews', 201, (ctx) => {
  const user = signedIn(ctx);
  const fields = readAll(ctx, { ...REVIEW, tool_id: integer() }, { text: null });
  get('tools', fields.tool_id);
  if (db.reviews.some((r) => r.author_id === user.id && r.tool_id === fields.tool_id)) {
    fail('conflict', 'You have reviewed this tool.');
  }
  const review = insert('reviews', { ...fields, author_id: user.id, edited_at: now() });
  save();
  return review;
});

route('GET /reviews', 200, (ctx) => page(ctx, filtered(ctx, db.reviews, { tool_id: queryId }), (a, b) => b.id - a.id));

route('GET /reviews/:id', 200, (ctx) => target(ctx, 'reviews'));

route('PATCH /reviews/:id', 200, (ctx) => {
  const user = signedIn(ctx);
  const review = target(ctx, 'reviews');
  if (review.author_id !== user.id) fail('forbidden', 'Only its author may edit a review.');
  Object.assign(review, readChanges(ctx, REVIEW), { edited_at: now() });
  save();
  return review;
});

route('DELETE /reviews/:id', 204, (ctx) => {
  const user = signedIn(ctx);
  const review = target(ctx, 'reviews');
  if (review.author_id !== user.id && !isSteward(user)) fail('forbidden', 'That is not your review.');
  remove('reviews', review);
  save();
});

// ---- server

function send(res, status, body) {
  if (res.headersSent) return;
  if (status === 204) {
    res.writeHead(204).end();
  } else {
    res.writeHead(status, { 'Content-Type': 'application/json; charset=utf-8' }).end(JSON.stringify(body));
  }
}

async function handle(req, res) {
  try {
    const chunks = [];
    for await (const chunk of req) chunks.push(chunk);
    const url = new URL(req.url, 'http://localhost');
    const found = routes.find((r) => r.method === req.method && r.pattern.test(url.pathname));
    if (!found) fail('not_found', 'No such route.');
    const ctx = {
      res,
      id: found.pattern.exec(url.pathname)[1],
      query: url.searchParams,
      raw: Buffer.concat(chunks).toString('utf8'),
      token: /^Bearer (.+)$/i.exec(req.headers.authorization ?? '')?.[1] ?? '',
    };
    send(res, found.status, await found.handler(ctx));
  } catch (error) {
    if (error instanceof Refusal) {
      send(res, STATUS[error.code], { error: error.code, message: error.message });
    } else {
      console.error(error);
      send(res, 500, { error: 'internal', message: 'Something went wrong.' });
    }
  }
}

function grant(email = '', role) {
  const user = userByEmail(email.toLowerCase());
  if (!user || !ROLES.includes(role)) {
    console.error('No such user or role.');
    process.exit(2);
  }
  writeAtomically(roleFile(user), role);
}

if (process.argv[2] === 'grant') {
  grant(process.argv[3], process.argv[4]);
} else {
  http.createServer({ keepAliveTimeout: 120000 }, handle).listen(Number(process.env.PORT ?? 8000), '127.0.0.1');
}
