"""A read-only site on loopback that follows runs from their journals. It serves no file from disk."""

from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from socketserver import ThreadingMixIn
from typing import Any
from urllib.parse import quote
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer, make_server

import bottle
from markdown_it import MarkdownIt
from markupsafe import Markup

from planroom.errors import UsageError
from planroom.outputs.document import Diagram, Edge, Node
from planroom.outputs.html import plan_html, templates, to_html
from planroom.outputs.plan_document import history
from planroom.outputs.svg import to_svg
from planroom.outputs.transcript import duration, speaker, turn_markdown, usage_table
from planroom.runs.events import Routed
from planroom.runs.folders import all_runs
from planroom.runs.layout import JOURNAL, is_being_written
from planroom.runs.listing import summary_of
from planroom.runs.progress import progress_of
from planroom.runs.record import Record
from planroom.text import clean, count, shorten

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; script-src 'self'; connect-src 'self'; "
        "img-src data:; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}
_MARKDOWN = MarkdownIt("js-default").disable(["image", "link", "autolink", "reference"])
# The usual path through each team. Moves that a run really made are added to it.
_USUAL_MOVES = {
    "plan": [*pairwise(["user", "pm", "architect", "developer", "reviewer", "qa"]), ("reviewer", "developer")],
    "build": [
        *pairwise(["user", "engineer", "test_runner", "critic"]),
        ("test_runner", "engineer"),
        ("test_runner", "refactorer"),
    ],
}


def _page(template: str, **values: Any) -> str:
    return templates().get_template(template).render(values)


def _team_graph(record: Record, active: str | None) -> Markup:
    made = [
        (route.source, route.target) for route in record.all(Routed) if route.target and route.target != route.source
    ]
    if record.start.kind == "plan":
        made = []  # an interactive run's moves to and from the user would bury the loop
    moves = dict.fromkeys([*_USUAL_MOVES.get(record.start.kind, []), *made])
    names = dict.fromkeys(["user", *(name for move in moves for name in move)])
    usage = record.usage()
    nodes = [
        Node(
            name,
            speaker(name),
            [count(usage[name].messages if name in usage else 0, "message")],
            name == active,
            linked=False,
        )
        for name in names
    ]
    loop = ("reviewer", "developer")
    edges = [
        Edge(*move, f"↺ {record.revisions}" if move == loop else "", move == loop and record.revisions > 0)
        for move in moves
    ]
    return to_svg(Diagram("The team", nodes, edges), compact=True)


def _standing(record: Record) -> tuple[str, str | None]:
    """The run's status in words, and who is speaking."""
    if record.status != "incomplete":
        return record.status.replace("_", " "), None
    if not is_being_written(record.folder):
        return "stopped", None
    routes = record.all(Routed)
    return "running", routes[-1].target if routes else None


def _progress(record: Record, after: int) -> dict[str, Any]:
    words, active = _standing(record)
    total = record.total()
    facts = [
        count(len(record.turns), "message"),
        count(total.tokens, "token"),
        f"{duration(total.seconds)} of model time",
    ]
    facts[1:1] = [count(record.revisions, "revision")] if record.start.kind == "plan" else []
    summary = _page(
        "progress.html",
        record=record,
        words=words,
        active=active and speaker(active),
        facts=facts,
        graph=_team_graph(record, active),
        address=quote(clean(record.folder.name), safe=""),
    )
    turns = [
        _page(
            "turn.html",
            number=turn.number,
            name=speaker(turn.agent),
            body=Markup(_MARKDOWN.render(clean(turn_markdown(turn)))),
        )
        for turn in record.turns[after:]
    ]
    usage = to_html([usage_table(record)])
    return {"summary": summary, "usage": usage, "turns": turns, "speaker": active, "status": record.status}


def _listing(folder: Path) -> dict[str, str]:
    run, name = summary_of(folder), clean(folder.name)
    return {
        "name": name,
        "address": quote(name, safe=""),
        "kind": run.kind,
        "status": "error" if run.status == "unreadable" else run.status,
        "words": "running" if run.running else {"incomplete": "stopped"}.get(run.status, run.status.replace("_", " ")),
        "when": run.updated,
        "idea": shorten(run.idea, 140 if run.updated else 400),
    }


def _refuse_foreign_hosts() -> None:
    """A web page can point its own name at 127.0.0.1; the Host header gives that away."""
    host = bottle.request.environ.get("HTTP_HOST", "").lower()
    name, _, port = host.rpartition(":") if not host.endswith("]") and ":" in host else (host, "", "80")
    if name not in ("localhost", "127.0.0.1", "[::1]") or not port.isdigit():
        raise bottle.HTTPError(403, "Open this page as http://localhost.")


def _progress_view(record: Record) -> dict[str, Any]:
    after = bottle.request.query.get("after", "0")
    return _progress(record, int(after) if after.isascii() and after.isdigit() and len(after) < 9 else 0)


def _plan_view(record: Record) -> str:
    if record.start.kind != "plan":
        raise bottle.HTTPError(404, "This run has no plan.")
    return plan_html(record.plan, record.models(), history(record), progress_of(record, record.plan))


def _script() -> str:
    bottle.response.content_type = "text/javascript"
    return _page("follow.js")


def create_app(root: Path) -> Any:
    app = bottle.Bottle()

    def runs() -> list[Path]:
        return [folder for folder in all_runs(root) if not folder.is_symlink() and not (folder / JOURNAL).is_symlink()]

    def of_run(view: Callable[[Record], Any]) -> Callable[[str], Any]:
        def route(name: str) -> Any:
            # A name is only ever compared with the runs that exist, and never joined to a path.
            folder = next((folder for folder in runs() if clean(folder.name) == name), None)
            if not folder:
                raise bottle.HTTPError(404, "There is no such run.")
            try:
                return view(Record.read(folder))
            except UsageError as error:
                raise bottle.HTTPError(422, str(error)) from None

        return route

    app.add_hook("before_request", _refuse_foreign_hosts)
    app.add_hook("after_request", lambda: bottle.response.headers.update(_HEADERS))
    app.get("/")(lambda: _page("runs.html", runs=[_listing(folder) for folder in runs()]))
    app.get("/follow.js")(_script)
    app.get("/runs/<name>")(of_run(lambda record: _page("run.html", idea=shorten(record.start.idea, 120))))
    app.get("/runs/<name>/progress")(of_run(_progress_view))
    app.get("/runs/<name>/plan")(of_run(_plan_view))
    return app


class _Server(ThreadingMixIn, WSGIServer):
    daemon_threads = True


class _Quiet(WSGIRequestHandler):
    def log_message(self, format: str, *args: Any) -> None:
        pass


def open_server(root: Path, port: int) -> WSGIServer:
    try:
        return make_server("127.0.0.1", port, create_app(root), _Server, _Quiet)
    except (OSError, OverflowError) as error:
        raise UsageError(
            f"Cannot listen on port {port}: {getattr(error, 'strerror', error)}. Choose another with --port."
        ) from None


def serve(root: Path, port: int, say: Callable[[str], None]) -> None:
    with open_server(root, port) as server:
        say(f"The runs in {root}/ are at http://localhost:{server.server_port}/ (Ctrl-C stops).")
        server.serve_forever()
