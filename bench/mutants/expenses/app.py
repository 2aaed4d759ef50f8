"""Expense claims. `app.py` serves; `app.py grant EMAIL ROLE` gives a role."""

import hashlib
import hmac
import json
import os
import queue
import re
import secrets
import sqlite3
import sys
import traceback
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import MAX_PREC, Decimal, DefaultContext
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

DefaultContext.prec = MAX_PREC  # Sums are exact, in every request's thread.
ROLES = ("employee", "finance")
OFFICE_ZONE = timezone(timedelta(hours=5, minutes=30))
MAX_INT = 2**63 - 1

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    email TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    iban TEXT,
    role TEXT NOT NULL DEFAULT 'employee',
    salt BLOB NOT NULL,
    password_hash BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS sessions (
    token_hash TEXT PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users,
    expires_at TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    code TEXT NOT NULL UNIQUE,
    budget TEXT NOT NULL,
    starts_on TEXT NOT NULL,
    ends_on TEXT NOT NULL,
    billable INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS claims (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    claimant_id INTEGER NOT NULL REFERENCES users,
    reviewer_id INTEGER NOT NULL REFERENCES users,
    project_id INTEGER NOT NULL REFERENCES projects,
    title TEXT NOT NULL,
    note TEXT,
    state TEXT NOT NULL DEFAULT 'draft',
    reference TEXT NOT NULL UNIQUE,
    created_at TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS receipts (
    id TEXT PRIMARY KEY,
    payer_id INTEGER NOT NULL REFERENCES users,
    claim_id INTEGER NOT NULL REFERENCES claims ON DELETE CASCADE,
    number TEXT,
    category TEXT NOT NULL,
    amount TEXT NOT NULL,
    paid_at TEXT NOT NULL,
    UNIQUE (claim_id, number)
);
"""


def connect():
    db = sqlite3.connect("expenses.db", timeout=30, isolation_level=None)
    db.row_factory = sqlite3.Row
    db.execute("PRAGMA foreign_keys = ON")
    db.execute("PRAGMA synchronous = NORMAL")
    return db


# Refusals


class RefusalError(Exception):
    status, code = 400, "refused"


class InvalidError(RefusalError):
    status, code = 422, "invalid"


class UnauthenticatedError(RefusalError):
    status, code = 401, "unauthenticated"


class ForbiddenError(RefusalError):
    status, code = 403, "forbidden"


class NotFoundError(RefusalError):
    status, code = 404, "not_found"


class ConflictError(RefusalError):
    status, code = 409, "conflict"


class OverBudgetError(RefusalError):
    status, code = 402, "over_budget"


# Parsers give the value to store, or raise ValueError.


def need(condition, what):
    if not condition:
        raise ValueError(f"must be {what}")


def text(shortest=0, longest=MAX_INT):
    def parse(value):
        need(isinstance(value, str), "text")
        value.encode()  # Refuses lone surrogates.
        need(shortest <= len(value) <= longest, "of an allowed length")
        return value

    return parse


def optional(parser):
    return lambda value: None if value is None else parser(value)


def choice(*options):
    def parse(value):
        need(value in options, " or ".join(options))
        return value

    return parse


def whole(value):
    need(type(value) in (int, str), "a whole number")
    return max(-MAX_INT, min(int(value), MAX_INT))


def between(low, high):
    def parse(value):
        need(low <= whole(value) <= high, f"from {low} to {high}")
        return whole(value)

    return parse


def boolean(value):
    need(isinstance(value, bool), "true or false")
    return value


def flag(value):
    return choice("true", "false", "1", "0")(value.lower()) in ("true", "1")


def email(value):
    need(re.fullmatch(r"[^@\s]+@[^@\s]+\.[^@\s]+", text()(value)), "an address")
    return value


def money(allowed):
    def parse(value):
        need(re.fullmatch(r"[+-]?\d+(\.\d+)?([eE][+-]?\d{1,2})?", text()(value)), "a decimal")
        need(allowed(Decimal(value)), "in range")
        return plain(Decimal(value))

    return parse


def plain(amount):
    return format(amount.normalize(), "f")


def day(value):
    need(re.fullmatch(r"\d{4}-\d\d-\d\d", text()(value)), "a day")
    return date.fromisoformat(value).isoformat()


def instant(value):
    need(re.match(r"\d{4}-\d\d-\d\d[Tt ]\d\d:\d\d", text()(value)), "a date and time")
    moment = datetime.fromisoformat(value.upper())
    if moment.tzinfo is None:
        moment = moment.replace(tzinfo=UTC)
    return stored(moment)


def stored(moment):
    return moment.astimezone(UTC).isoformat(timespec="microseconds")


def local(stamp):
    try:
        return datetime.fromisoformat(stamp).astimezone(OFFICE_ZONE).isoformat()
    except OverflowError:
        return stamp


def parse_given(source, shape):
    values = {}
    for name, parser in shape.items():
        if name in source:
            try:
                values[name] = parser(source[name])
            except (ValueError, OverflowError) as error:
                raise InvalidError(f"{name}: {error}") from error
    return values


class Call:
    """One request, with its connection and the events that it will cause."""

    def __init__(self, db, path, query, raw, token):
        self.db, self.path, self.query, self.raw = db, path, query, raw
        self.token_hash = hash_token(token)
        self.user = None
        self.events = []

    def body(self):
        try:
            body = json.loads(self.raw or b"{}")
        except ValueError as error:
            raise InvalidError("the body is not JSON") from error
        if not isinstance(body, dict):
            raise InvalidError("the body is not an object")
        return body

    def inputs(self, shape, **defaults):
        values = defaults | parse_given(self.body(), shape)
        if missing := shape.keys() - values.keys():
            raise InvalidError("missing: " + ", ".join(sorted(missing)))
        return values

    def changes(self, shape):
        return parse_given(self.body(), shape)

    def one(self, sql, *args):
        return self.db.execute(sql, args).fetchone()

    def get(self, table, key):
        row = self.one(f"SELECT * FROM {table} WHERE id = ?", key)
        if row is None:
            raise NotFoundError(f"{key} is not among the {table}")
        return dict(row)

    def named(self, table, parser=whole):
        return self.get(table, parse_given(self.path, {table: parser})[table])

    def insert(self, table, values):
        marks = ", ".join("?" * len(values))
        sql = f"INSERT INTO {table} ({', '.join(values)}) VALUES ({marks})"
        cursor = self.db.execute(sql, list(values.values()))
        return self.get(table, values.get("id", cursor.lastrowid))

    def update(self, table, row, values):
        if values:
            columns = ", ".join(f"{name} = ?" for name in values)
            self.db.execute(f"UPDATE {table} SET {columns} WHERE id = ?", [*values.values(), row["id"]])
        return self.get(table, row["id"])

    def delete(self, table, row):
        self.db.execute(f"DELETE FROM {table} WHERE id = ?", [row["id"]])

    def select(self, table, filters, order, where="1", args=()):
        wanted = parse_given(self.query, filters)
        paging = {"limit": 50, "offset": 0} | parse_given(self.query, PAGING)
        terms = [f"({where})", *(f"{COMPUTED.get(name, name)} = ?" for name in wanted)]
        sql = f"SELECT * FROM {table} WHERE {' AND '.join(terms)} ORDER BY {order} LIMIT ? OFFSET ?"
        rows = self.db.execute(sql, [*args, *wanted.values(), paging["limit"], paging["offset"]])
        return [dict(row) for row in rows]

    def authenticate(self):
        self.user = self.one(
            "SELECT users.* FROM sessions JOIN users ON users.id = user_id WHERE token_hash = ? AND expires_at > ?",
            self.token_hash,
            stored(datetime.now(UTC)),
        )
        if self.user is None:
            raise UnauthenticatedError("log in first")

    def allow(self, *user_ids, finance=False):
        if self.user["id"] not in user_ids and not (finance and self.user["role"] == "finance"):
            raise ForbiddenError("you may not do that")

    def announce(self, change, claim):
        audience = {claim["claimant_id"], claim["reviewer_id"]}
        self.events.append((audience, {"id": claim["id"], "event": f"claim.{change}"}))


PAGING = {"limit": between(1, 200), "offset": between(0, MAX_INT)}
COMPUTED = {"day": "substr(paid_at, 1, 10)"}
ROUTES = []
LISTENERS = {}


def route(method, path, status=200, public=False):
    def register(handler):
        pattern = re.compile(re.sub(r"<(\w+)>", r"(?P<\1>[^/]+)", path))
        ROUTES.append((method, pattern, status, public, handler))
        return handler

    return register


# Accounts


def hash_token(token):
    return hashlib.sha256(token.encode()).hexdigest()


def hash_password(password, salt):
    return hashlib.pbkdf2_hmac("sha256", password.encode(), salt, 500)


@route("POST", "/auth/register", 201, public=True)
def register(call):
    shape = {"email": email, "password": text(8), "name": text(1, 40), "iban": optional(text(0, 34))}
    values = call.inputs(shape, iban=None)
    values["salt"] = os.urandom(16)
    values["password_hash"] = hash_password(values.pop("password"), values["salt"])
    user = call.insert("users", values)
    return {name: user[name] for name in ("id", "email", "name", "role")}


@route("POST", "/auth/login", public=True)
def log_in(call):
    given = call.inputs({"email": text(), "password": text()})
    user = call.one("SELECT * FROM users WHERE email = ?", given["email"])
    if user is None or not hmac.compare_digest(user["password_hash"], hash_password(given["password"], user["salt"])):
        raise UnauthenticatedError("wrong address or password")
    token = f"{user['id']}|{secrets.token_urlsafe(24)}:v1"
    expires_at = stored(datetime.now(UTC) + timedelta(hours=24))
    call.db.execute("INSERT INTO sessions VALUES (?, ?, ?)", [hash_token(token), user["id"], expires_at])
    return {"token": token, "expires_at": local(expires_at), "user_id": user["id"]}


@route("POST", "/auth/logout", 204)
def log_out(call):
    call.db.execute("DELETE FROM sessions WHERE user_id = ?", [call.user["id"]])


# Projects

PROJECT = {"code": text(2, 12), "starts_on": day, "ends_on": day, "billable": boolean}


def show_project(project):
    return project | {"billable": bool(project["billable"])}


def check_period(project):
    if project["starts_on"] > project["ends_on"]:
        raise InvalidError("it ends before it starts")


def claim_total(call, claim_id):
    rows = call.db.execute("SELECT amount FROM receipts WHERE claim_id = ?", [claim_id])
    return sum((Decimal(row["amount"]) for row in rows), Decimal(0))


def approved_totals(call, project):
    rows = call.db.execute("SELECT id FROM claims WHERE project_id = ? AND state = 'approved'", [project["id"]])
    return [claim_total(call, row["id"]) for row in rows.fetchall()]


@route("POST", "/projects", 201)
def create_project(call):
    call.allow(finance=True)
    values = call.inputs(PROJECT | {"budget": money(lambda amount: amount >= 0)}, billable=True)
    check_period(values)
    return show_project(call.insert("projects", values))


@route("GET", "/projects")
def list_projects(call):
    filters = {"starts_on": day, "ends_on": day, "billable": flag}
    return [show_project(row) for row in call.select("projects", filters, "starts_on DESC, code")]


@route("GET", "/projects/<projects>")
def read_project(call):
    return show_project(call.named("projects"))


@route("PATCH", "/projects/<projects>")
def update_project(call):
    call.allow(finance=True)
    project = call.named("projects")
    changes = call.changes(PROJECT)
    check_period(project | changes)
    return show_project(call.update("projects", project, changes))


@route("DELETE", "/projects/<projects>", 204)
def delete_project(call):
    call.allow(finance=True)
    call.delete("projects", call.named("projects"))


@route("GET", "/projects/<projects>/spending")
def spending(call):
    call.allow(finance=True)
    project = call.named("projects")
    totals = approved_totals(call, project)
    approved = sum(totals, Decimal(0))
    return {"approved": plain(approved), "left": plain(Decimal(project["budget"]) - approved), "claims": len(totals)}


# Claims

CLAIM = {"title": text(1, 80), "note": optional(text())}
STATES = ("draft", "submitted", "approved", "rejected")


def show_claim(claim):
    return claim | {"created_at": local(claim["created_at"]), "kind": "claim"}


def own_claim(call):
    claim = call.named("claims")
    call.allow(claim["claimant_id"])
    return claim


def visible_claim(call):
    claim = call.named("claims")
    call.allow(claim["claimant_id"], claim["reviewer_id"], finance=True)
    return claim


def expect_state(claim, state):
    if claim["state"] != state:
        raise ConflictError(f"the claim is {claim['state']}")


def change_claim(call, claim, **changes):
    call.announce("updated", claim)
    return show_claim(call.update("claims", claim, changes))


@route("POST", "/claims", 201)
def create_claim(call):
    values = call.inputs(CLAIM | {"reviewer_id": whole, "project_id": whole}, note=None)
    call.get("users", values["reviewer_id"])
    call.get("projects", values["project_id"])
    values["claimant_id"] = call.user["id"]
    values["reference"] = "EXP-" + secrets.token_hex(10)
    values["created_at"] = stored(datetime.now(UTC))
    claim = call.insert("claims", values)
    call.announce("created", claim)
    return show_claim(claim)


@route("GET", "/claims")
def list_claims(call):
    filters = {"reviewer_id": whole, "project_id": whole, "state": choice(*STATES)}
    where = "claimant_id = ? OR reviewer_id = ? OR ? = 'finance'"
    args = [call.user["id"], call.user["id"], call.user["role"]]
    return [show_claim(row) for row in call.select("claims", filters, "id DESC", where, args)]


@route("GET", "/claims/<claims>")
def read_claim(call):
    return show_claim(visible_claim(call))


@route("PATCH", "/claims/<claims>")
def update_claim(call):
    return change_claim(call, own_claim(call), **call.changes(CLAIM))


@route("DELETE", "/claims/<claims>", 204)
def delete_claim(call):
    claim = own_claim(call)
    call.delete("claims", claim)
    call.announce("deleted", claim)


@route("GET", "/references/<reference>")
def find_claim(call):
    claim = call.one("SELECT * FROM claims WHERE reference = ?", call.path["reference"])
    if claim is None:
        raise NotFoundError("no claim has that reference")
    call.allow(claim["claimant_id"], finance=True)
    return show_claim(dict(claim))


@route("POST", "/claims/<claims>/submit")
def submit(call):
    claim = own_claim(call)
    expect_state(claim, "draft")
    if call.one("SELECT 1 FROM receipts WHERE claim_id = ?", claim["id"]) is None:
        raise ConflictError("the claim has no receipts")
    return change_claim(call, claim, state="submitted")


@route("POST", "/claims/<claims>/approve")
def approve(call):
    claim = call.named("claims")
    call.allow(claim["reviewer_id"])
    if claim["claimant_id"] == call.user["id"]:
        raise ForbiddenError("nobody approves their own claim")
    expect_state(claim, "submitted")
    project = call.get("projects", claim["project_id"])
    if sum(approved_totals(call, project)) + claim_total(call, claim["id"]) > Decimal(project["budget"]):
        raise OverBudgetError("the budget does not cover it")
    return change_claim(call, claim, state="approved")


@route("POST", "/claims/<claims>/reject")
def reject(call):
    claim = call.named("claims")
    call.allow(claim["reviewer_id"], finance=True)
    reason = call.inputs({"reason": text(3, 200)})["reason"]
    expect_state(claim, "submitted")
    return change_claim(call, claim, state="rejected", note=reason)


# Receipts

RECEIPT = {
    "number": optional(text(0, 20)),
    "category": choice("food", "lodging", "travel"),
    "amount": money(lambda amount: 0 < amount <= 10000),
    "paid_at": instant,
}


def show_receipt(receipt):
    return receipt | {"paid_at": local(receipt["paid_at"])}


def own_receipt(call):
    claim = visible_claim(call)
    receipt = call.named("receipts", lambda value: str(uuid.UUID(value)))
    if receipt["claim_id"] != claim["id"]:
        raise NotFoundError("the claim has no such receipt")
    call.allow(receipt["payer_id"])
    return claim, receipt


@route("POST", "/claims/<claims>/receipts", 201)
def create_receipt(call):
    claim = visible_claim(call)
    values = call.inputs(RECEIPT, number=None)
    expect_state(claim, "draft")
    values |= {"id": str(uuid.uuid4()), "payer_id": call.user["id"], "claim_id": claim["id"]}
    return show_receipt(call.insert("receipts", values))


@route("GET", "/claims/<claims>/receipts")
def list_receipts(call):
    args = [visible_claim(call)["id"], call.user["id"]]
    filters = {"category": RECEIPT["category"], "day": day}
    rows = call.select("receipts", filters, "paid_at DESC, id", "claim_id = ? AND payer_id = ?", args)
    return [show_receipt(row) for row in rows]


@route("GET", "/claims/<claims>/receipts/<receipts>")
def read_receipt(call):
    return show_receipt(own_receipt(call)[1])


@route("PATCH", "/claims/<claims>/receipts/<receipts>")
def update_receipt(call):
    claim, receipt = own_receipt(call)
    changes = call.changes(RECEIPT)
    expect_state(claim, "draft")
    return show_receipt(call.update("receipts", receipt, changes))


@route("DELETE", "/claims/<claims>/receipts/<receipts>", 204)
def delete_receipt(call):
    call.delete("receipts", own_receipt(call)[1])


# Serving


@route("GET", "/events")
def events(call):
    inbox = queue.SimpleQueue()
    LISTENERS[inbox] = call.user["id"]
    return inbox


def publish(events):
    for audience, event in events:
        for inbox, user_id in LISTENERS.copy().items():
            if user_id in audience:
                inbox.put(event)


def dispatch(method, url, raw, token):
    for verb, pattern, status, public, handler in ROUTES:
        if verb != method or not (match := pattern.fullmatch(url.path)):
            continue
        path = {name: unquote(value) for name, value in match.groupdict().items()}
        with closing(connect()) as db:
            call = Call(db, path, dict(parse_qsl(url.query, keep_blank_values=True)), raw, token)
            db.execute("BEGIN" if method == "GET" else "BEGIN IMMEDIATE")
            if not public:
                call.authenticate()
            try:
                result = handler(call)
            except sqlite3.IntegrityError as error:
                raise ConflictError("that value is taken, or the record is in use") from error
            db.commit()
        publish(call.events)
        return status, result
    raise NotFoundError("no such route")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def serve(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        scheme, _, token = self.headers.get("Authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            token = ""
        try:
            status, result = dispatch(self.command, urlsplit(self.path), raw, token)
        except RefusalError as refusal:
            status, result = refusal.status, {"error": refusal.code, "message": str(refusal)}
        except sqlite3.Error:
            traceback.print_exc()
            status, result = 500, {"error": "internal", "message": "something went wrong"}
        if isinstance(result, queue.SimpleQueue):
            self.stream(result)
        else:
            self.answer(status, result)

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = serve

    def answer(self, status, result):
        self.send_response(status)
        payload = b""
        if status != 204:
            payload = json.dumps(result).encode()
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(payload)))
        self.end_headers()
        self.wfile.write(payload)

    def stream(self, inbox):
        try:
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.send_header("Connection", "close")
            self.end_headers()
            while True:
                try:
                    self.wfile.write(f"data: {json.dumps(inbox.get(timeout=10))}\r\n\r\n".encode())
                except queue.Empty:
                    self.wfile.write(b": ping\r\n\r\n")
        except OSError:
            self.close_connection = True
        finally:
            LISTENERS.pop(inbox, None)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    request_queue_size = 128


def main(args):
    with closing(connect()) as db:
        db.executescript(SCHEMA)
        if not args:
            Server(("127.0.0.1", int(os.environ.get("PORT", "8000"))), Handler).serve_forever()
        elif len(args) != 3 or args[0] != "grant" or args[2] not in ROLES:
            sys.exit("usage: app.py [grant EMAIL ROLE]")
        elif not db.execute("UPDATE users SET role = ? WHERE email = ?", [args[2], args[1]]).rowcount:
            sys.exit("no such user")


if __name__ == "__main__":
    main(sys.argv[1:])
