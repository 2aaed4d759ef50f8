"""A write that a started service keeps only in memory."""

import shlex
import sys
from pathlib import Path

import pytest

from tests.verify.services import write_spec

SPEC = """
class Note(Table):
    text: str
standard(Note, "create read update")
"""
SERVICE = """
import json, os, pathlib
from http.server import BaseHTTPRequestHandler, HTTPServer
data = pathlib.Path("notes.txt")
with open(pathlib.Path(__file__).with_name("starts"), "a") as starts:
    starts.write("x")
# STARTED
notes = json.loads(data.read_text()) if data.exists() else {}
class Handler(BaseHTTPRequestHandler):
    def answer(self):
        body = json.loads(self.rfile.read(int(self.headers.get("content-length", 0))) or "{}")
        key = str(len(notes) + 1) if self.command == "POST" else self.path.rpartition("/")[2]
        if body:
            notes[key] = {"id": int(key)} | body
        if self.command in SAVED:
            data.write_text(json.dumps(notes))
        self.send_response(201 if self.command == "POST" else 200)
        self.end_headers()
        self.wfile.write(json.dumps(notes.get(key)).encode())
    do_GET = do_POST = do_PATCH = answer
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


@pytest.mark.parametrize(
    ("saved", "at_the_start", "status", "starts"),
    [
        (["POST", "PATCH"], "", "passing", 1),
        ([], "", "passing", 1),  # its data may be in a database elsewhere
        (["POST"], "", "failing", 3),
        (["POST"], "data.unlink(missing_ok=True)", "passing", 3),
    ],
)
def test_a_write_that_reaches_no_file_is_read_again_after_a_restart(planroom, saved, at_the_start, status, starts):
    Path("service.py").write_text(SERVICE.replace("SAVED", repr(saved)).replace("# STARTED", at_the_start))
    start = shlex.join([sys.executable, "service.py"])
    result = planroom("verify", write_spec(SPEC), "--start", start, "--json", "-k", "changes_only_text")
    [scenario] = result.json["scenarios"]
    assert (scenario["status"], len(Path("starts").read_text())) == (status, starts)
    assert scenario["expected"].endswith("stopped and started again") == (status == "failing")
