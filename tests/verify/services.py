"""Small services that share nothing with the scaffold, each on a thread of the test's own process."""

import itertools
import json
import secrets
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

STATUS = {"invalid": 422, "unauthenticated": 401, "forbidden": 403, "not_found": 404, "conflict": 409}


class Request(NamedTuple):
    method: str
    path: str
    body: dict
    token: str
    handler: BaseHTTPRequestHandler


class Refused(Exception):
    pass


def need(condition, error):
    if not condition:
        raise Refused(error)


def write_spec(text):
    Path("spec.py").write_text(text, "utf-8")
    return "spec.py"


def reply(request, status, body=b"", **headers):
    request.handler.send_response(status)
    for name, value in headers.items():
        request.handler.send_header(name.replace("_", "-"), value)
    request.handler.end_headers()
    request.handler.wfile.write(body)


@contextmanager
def serving(answer):
    """`answer` gives a status and a value, or replies itself and gives None to keep the connection open."""
    ended = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
            request = Request(self.command, self.path, body, self.headers.get("authorization", "")[7:], self)
            try:
                given = (404, None) if self.path == "/" else answer(request)
            except Refused as refusal:
                given = STATUS[str(refusal)], {"error": str(refusal)}
            if not given:
                ended.wait()
                return
            data = b"" if given[1] is None else json.dumps(given[1]).encode()
            reply(request, given[0], data, Content_Length=len(data))

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = respond

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            ended.set()
            server.shutdown()


class Notes:
    """PRIVATE_NOTES, with one fault or none. Its tokens, extra fields and events are odd, and all allowed."""

    def __init__(self, fault=""):
        self.fault, self.ids = fault, itertools.count(100)
        self.users, self.tokens, self.notes, self.streams = {}, {}, {}, []

    def need(self, condition, error, unless):
        need(condition or self.fault == unless, error)

    def account(self, request):
        email, password = request.body["email"], request.body["password"]
        if request.path == "/auth/login":
            self.need(self.users[email][1] == password, "unauthenticated", "any password will do")
            token = f'{secrets.token_hex(4)}|%20 "x"'
            self.tokens[token] = self.users[email][0]
            return 200, {"token": token, "expires_at": "2040-01-01T00:00:00+02:00", "type": "bearer"}
        self.need(len(password) >= 8, "invalid", "a short password")
        need(email not in self.users, "conflict")
        self.users[email] = next(self.ids), password
        extras = {"a leaked hash": {"auth": {"passwordHash": "x"}}, "a leaked password": {"pw": password}}
        return 201, {"id": self.users[email][0], "email": email, "plan": "free"} | extras.get(self.fault, {})

    def announce(self, note, change):
        event = json.dumps({"event": f"note.{change}", "id": note["id"]}, indent=1)
        for stream, user in self.streams if self.fault != "no events" else ():
            if user == note["owner_id"] or self.fault == "events for everyone":
                with suppress(OSError):
                    stream.write("".join(f"data: {line}\r\n" for line in event.split("\n")).encode() + b"\r\n")

    def save(self, note, change):
        need({"text", "stars", "slug"} <= note.keys(), "invalid")
        self.need(note["stars"] >= 1, "invalid", "no limit")
        others = [each["slug"] for each in self.notes.values() if each["id"] != note["id"]]
        self.need(note["slug"] not in others, "conflict", "no uniqueness")
        if change == "created" or self.fault != "an update that is not kept":
            self.notes[note["id"]] = note
        self.announce(note, change)
        return note

    def one_note(self, request, user):
        note = self.notes.get(int(request.path.rpartition("/")[2]))
        need(note, "not_found")
        self.need(note["owner_id"] == user, "forbidden", "no owner check")
        if request.method == "PATCH":
            return 200, self.save(note | request.body, "updated")
        if request.method == "GET":
            return 200, note | ({"stars": "1"} if self.fault == "a number in quotes" else {"links": {}})
        if self.fault != "a delete that does nothing":
            del self.notes[note["id"]]
        return 204, None

    def __call__(self, request):
        if request.path in ("/auth/register", "/auth/login"):
            return self.account(request)
        user = self.tokens.get(request.token)
        self.need(user, "unauthenticated", "no token needed")
        if request.path == "/auth/logout":
            self.tokens.pop(request.token if self.fault != "a logout that does nothing" else "", None)
            return 204, None
        if request.path == "/events":
            self.streams.append((request.handler.wfile, user))
            return reply(request, 200, b"\xef\xbb\xbf", Content_Type="text/event-stream")
        if request.path != "/notes":
            return self.one_note(request, user)
        if request.method == "POST":
            return 201, self.save(request.body | {"id": next(self.ids), "owner_id": user}, "created")
        is_open = self.fault == "a list of everyone's"
        return 200, [note for note in self.notes.values() if note["owner_id"] == user or is_open]
