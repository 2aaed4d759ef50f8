"""Small services that share nothing with the scaffold, each on a thread of the test's own process."""

import itertools
import json
import secrets
import threading
import time
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta, timezone
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl

WRITTEN = ("-k", "TC-")
FIELDS = ("text", "stars", "slug")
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


def page_of(request, records):
    query = {"limit": "50", "offset": "0"} | dict(parse_qsl(request.path.partition("?")[2]))
    need(all(map(str.isdecimal, query.values())) and 1 <= int(query["limit"]) <= 200, "invalid")
    return records[int(query["offset"]) :][: int(query["limit"])]


def write_spec(text):
    Path("spec.py").write_text(text, "utf-8")
    return "spec.py"


def written(result, *facts):
    return [tuple(each[fact] for fact in facts) for each in result.json["scenarios"] if each["id"].startswith("TC-")]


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
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            body = body if "multipart" in self.headers.get("content-type", "") else json.loads(body or "{}")
            request = Request(self.command, self.path, body, self.headers.get("authorization", "")[7:], self)
            try:
                given = (404, None) if self.path == "/" else answer(request)
            except Refused as refusal:
                given = STATUS[str(refusal)], {"error": str(refusal), "message": "No."}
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
        self.fault, self.ids, self.lock = fault, itertools.count(100), threading.Lock()
        self.users, self.tokens, self.notes, self.streams, self.saves = {}, {}, {}, [], 0

    def need(self, condition, error, unless):
        need(condition or self.fault == unless, error)

    def account(self, request):
        email, password = request.body.get("email"), request.body.get("password")
        need(isinstance(email, str) and isinstance(password, str) and "@" in email, "invalid")
        if request.path == "/auth/login":
            need(email in self.users, "unauthenticated")
            self.need(self.users[email][1] == password, "unauthenticated", "any password will do")
            token = f'{secrets.token_hex(4)}|%20 "x"'
            self.tokens[token] = self.users[email][0]
            lifetime = timedelta(days=24 if self.fault == "a token that lasts for weeks" else 1)
            ends = datetime.now(timezone(timedelta(hours=2))) + lifetime
            return 200, {"token": token, "expires_at": ends.isoformat(), "type": "bearer"}
        size = len(password.encode("utf-16-le")) // 2 if self.fault == "a length in UTF-16 units" else len(password)
        self.need(size >= 8, "invalid", "a short password")
        email = email.lower() if self.fault == "lower case only when registering" else email
        need(email not in self.users, "conflict")
        self.users[email] = next(self.ids), password
        extras = {"a leaked hash": {"auth": {"passwordHash": "x"}}, "a leaked password": {"pw": password}}
        return 201, {"id": self.users[email][0], "email": email, "plan": "free"} | extras.get(self.fault, {})

    def announce(self, note, change):
        event = json.dumps({"event": f"note.{change}", "id": note["id"]}, indent=1)
        for stream, user in self.streams if self.fault != f"no event when {change}" else ():
            if user == note["owner_id"] or self.fault == "events for everyone":
                with suppress(OSError, ValueError):
                    stream.write("".join(f"data: {line}\r\n" for line in event.split("\n")).encode() + b"\r\n")

    def save(self, note, change):
        if self.fault == "a refused update is kept" and change == "updated":
            self.notes[note["id"]] = note
        if self.fault == "half of a refused update is kept" and change == "updated" and isinstance(note["text"], str):
            self.notes[note["id"]] = self.notes[note["id"]] | {"text": note["text"]}
        need([type(note.get(name)) for name in FIELDS] == [str, int, str], "invalid")
        self.need(note["stars"] >= 1, "invalid", "no limit")
        need(note["stars"] > 1 or self.fault != "a limit that is off by one", "invalid")
        others = [each["slug"] for each in self.notes.values() if each["id"] != note["id"]]
        self.need(note["slug"] not in others, "conflict", f"no uniqueness when {change}")
        self.saves += 1
        if self.fault == "a race" or (self.fault == "a rare race" and self.saves > 5):
            self.lock.release()
            time.sleep(0.05)
            self.lock.acquire()
        if change == "created" or self.fault != "an update that is not kept":
            self.notes[note["id"]] = note
        self.announce(note, change)
        return note

    def given(self, request):
        names = [*FIELDS, *{"a chosen owner": ["owner_id"], "a chosen ID": ["id"]}.get(self.fault, [])]
        given = {name: request.body[name] for name in names if name in request.body}
        if self.fault == "a trimmed text" and isinstance(given.get("text"), str):
            given["text"] = given["text"].strip()
        return {name: value for name, value in given.items() if value != "" or self.fault != "an empty text is skipped"}

    def one_note(self, request, user):
        note = self.notes.get(int(request.path.rpartition("/")[2]))
        need(note, "not_found")
        self.need(note["owner_id"] == user, "forbidden", f"no owner check on {request.method}")
        if request.method == "PATCH" and not request.body and self.fault == "a crash on an empty update":
            return 500, None
        if request.method == "PATCH":
            if self.fault == "the last changed first":
                del self.notes[note["id"]]
            lost = {"text": ""} if self.fault == "an update that loses a field" else {}
            return 200, self.save(note | lost | self.given(request), "updated")
        if request.method == "GET":
            return 200, note | ({"stars": "1"} if self.fault == "a number in quotes" else {"links": {}})
        if self.fault == "a delete of everything":
            self.notes.clear()
        elif self.fault != "a delete that does nothing":
            del self.notes[note["id"]]
        self.announce(note, "deleted")
        return 204, None

    def page(self, request, user):
        own = [each for each in self.notes.values() if each["owner_id"] == user or self.fault == "a list of everyone's"]
        own = own if self.fault == "oldest first" else own[::-1]
        path = request.path.partition("offset")[0] if self.fault == "no offset" else request.path
        return 200, page_of(request._replace(path=path), own)

    def answer(self, request):
        if request.path in ("/auth/register", "/auth/login"):
            return self.account(request)
        user = self.tokens.get(request.token) or (self.fault == "any token will do" and bool(request.token))
        if self.fault == "the record before the token":
            need(int(request.path.rpartition("/")[2] if "/notes/" in request.path else 0) < 10**6, "not_found")
        self.need(user, "unauthenticated", "no token needed")
        if request.path == "/auth/logout":
            self.tokens.pop(request.token if self.fault != "a logout that does nothing" else "", None)
            return 204, None
        if request.path == "/events":
            self.streams.append((request.handler.wfile, user))
            return reply(request, 200, b"\xef\xbb\xbf", Content_Type="text/event-stream")
        if request.path.startswith("/notes/"):
            return self.one_note(request, user)
        if request.method == "POST":
            key = len(self.notes) + 1 if self.fault == "an ID by counting" else next(self.ids)
            return 201, self.save({"id": key, "owner_id": user} | self.given(request), "created")
        return self.page(request, user)

    def __call__(self, request):
        with self.lock:
            return self.answer(request)
