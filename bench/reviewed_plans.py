"""Four small, sound plans for the Reviewer's benchmark. They are model-written."""

from planroom.plan.filling import fill_in
from planroom.plan.items import Ask, Component, Decision, Requirement, Task, Technology
from planroom.plan.model import Interface, Plan


def _plan(
    interface: Interface,
    wishes: dict[str, str],
    *,
    out: str,
    approach: str,
    stack: dict[str, str],
    parts: dict[str, str],
    decisions: dict[str, str],
    spec: str,
) -> Plan:
    """`wishes` has the user's sentences, each with its requirement."""
    idea = " ".join([*(f"{wish}." for wish in wishes), f"No {out}."])
    plan = Plan(idea=idea, interface=interface, language="Python", approach=approach, out_of_scope=[out])
    for wish, text in wishes.items():
        plan.add(Requirement, text=text, asks=[plan.add(Ask, text=wish, kind="feature").id])
    plan.add(Ask, text=f"No {out}", kind="exclusion", rules_out=[out])
    served = [each.id for each in plan.requirements]
    for name, reason in stack.items():
        plan.add(Technology, name=name, reason=reason)
    for name, job in parts.items():
        plan.add(Component, name=name, responsibility=job, requirements=served)
    for question, answer in decisions.items():
        plan.add(Decision, question=question, answer=answer, requirements=served[-1:])
    plan.declare(spec)
    plan.add(Task, title="Build the operations and their tests", requirements=served, files=["app/core.py"])
    fill_in(plan)
    return plan


def notes() -> Plan:
    return _plan(
        "cli",
        {
            "A command-line tool to write a note with a tag": "A user can write a note with a tag.",
            "Find notes by tag, and delete a note": "A user can find notes by tag, and delete a note.",
        },
        out="sharing",
        approach="Each command opens one SQLite file, does its work and exits.",
        stack={"sqlite3": "Keeps the notes.", "argparse": "Reads the command line."},
        parts={"Commands": "Parses the arguments and prints the result.", "Store": "Reads and writes the notes."},
        decisions={"When do two tags match?": "They are compared in lower case."},
        spec='''
class Note(Table):
    text: str
    tag: str

@command("add", needs=["FR-001"])
def add(text: str, tag: str) -> Note:
    """Saves the note."""

@command("find", needs=["FR-002"])
def find(tag: str) -> list[Note]:
    """The notes with that tag, ignoring case."""

@command("delete", needs=["FR-002"])
def delete(note_id: int) -> None:
    """Deletes the note."""
''',
    )


def tips() -> Plan:
    return _plan(
        "library",
        {"A library that works out a tip of 10 percent on a bill": "A programmer can work out a 10 percent tip."},
        out="currency conversion",
        approach="One pure function, on whole cents.",
        stack={},
        parts={"Tips": "Works out the tip."},
        decisions={"How is a part of a cent rounded?": "Up, to the next cent."},
        spec='''
@function(needs=["FR-001"])
def tip(cents: int) -> int:
    """10 percent of the bill, rounded up to a cent.
    ValueError: the bill is negative."""
''',
    )


def bookings() -> Plan:
    return _plan(
        "http",
        {
            "An API where staff add meeting rooms": "Staff can add a room.",
            "Members book a room for a time": "A member can book a room for a time.",
            "Two bookings of one room must not overlap": "Two bookings of one room never overlap.",
        },
        out="payments",
        approach="One FastAPI process keeps rooms and bookings in SQLite.",
        stack={"FastAPI": "Serves the routes.", "SQLite": "Keeps the data."},
        parts={"API": "Checks the caller and the inputs.", "Store": "Keeps rooms and bookings."},
        decisions={"What if two members book at once?": "The check and the insert share one locked transaction."},
        spec='''
accounts(roles=["member", "staff"], needs=["FR-002"])

class Room(Table):
    name: str

class Booking(Table):
    room: Room
    member: User = Field(filled="caller")
    starts_at: datetime
    ends_at: datetime

standard(Room, "create", who="staff", needs=["FR-001"])
standard(Room, "list", who="user", needs=["FR-002"])

@route("POST /rooms/{room_id}/bookings", who="user", status=201, needs=["FR-002", "FR-003"])
def book(room_id: int, starts_at: datetime, ends_at: datetime) -> Booking:
    """Books the room for the caller.
    Invalid: it does not end after it starts.
    Conflict: it overlaps another booking of the room."""
''',
    )


def prices() -> Plan:
    return _plan(
        "job",
        {
            "A job that reads a shop's price for one product every hour": "It reads the price every hour.",
            "It emails me when the price has fallen": "It emails the user when the price has fallen.",
        },
        out="web pages of its own",
        approach="cron starts a script that fetches the price, compares it with the last, and sends mail.",
        stack={"httpx": "Fetches the price.", "smtplib": "Sends the mail.", "sqlite3": "Keeps the prices."},
        parts={"Watcher": "Fetches, saves and compares the price.", "Mailer": "Sends the email by SMTP."},
        decisions={"What does the first run do?": "It saves the price, and sends nothing."},
        spec='''
class Config(Settings):
    product: Url
    mail_to: Email
    smtp_url: Secret

class Price(Table):
    cents: int
    at: datetime = Field(filled="now")

@every("1 hour", needs=["FR-001", "FR-002"])
def watch() -> None:
    """Fetches and saves the price. If it is lower than the last one, emails both. The first run only saves."""
''',
    )
