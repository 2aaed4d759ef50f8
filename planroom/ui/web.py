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

from planroom.console import command_line
from planroom.errors import UsageError
from planroom.outputs.document import Diagram, Edge, Node
from planroom.outputs.drawing.svg import LAPTOP, to_figure
from planroom.outputs.html import plan_html, templates, to_html
from planroom.outputs.plan_document import history
from planroom.outputs.publish import current_plan
from planroom.outputs.transcript import duration, speaker, turn_markdown, usage_table
from planroom.runs.events import Routed, Turn
from planroom.runs.folders import all_runs
from planroom.runs.layout import JOURNAL
from planroom.runs.listing import Summary, summary_of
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


_ERRORS = {
    403: ("Not at this address", ""),
    404: ("Not found", ""),
    405: ("Read only", "These pages only show runs. Change one on the command line."),
    422: ("This run cannot be read", ""),
}
_UNEXPECTED = ("Something went wrong", "The terminal in which `serve` runs has the cause.")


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
    return to_figure(Diagram("The team", nodes, edges, is_in_order=True), [LAPTOP])


def _in_words(run: Summary) -> str:
    return "running" if run.running else {"incomplete": "stopped"}.get(run.status, run.status.replace("_", " "))


def _address(folder: Path) -> str:
    return f"/runs/{quote(clean(folder.name), safe='')}"


def _turn(turn: Turn) -> str:
    """Each cell is given its column's name, so that a phone can show a row as lines."""
    tokens, names, cells = _MARKDOWN.parse(clean(turn_markdown(turn))), list[str](), 0
    for token, following in pairwise(tokens):
        if token.type == "table_open":
            names, cells = [], 0
        elif token.type == "th_open":
            names.append(following.content)
        elif token.type == "td_open":
            token.attrSet("data-label", names[cells % len(names)])
            cells += 1
    body = Markup(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))
    return _page("turn.html", number=turn.number, name=speaker(turn.agent), body=body)


def _next_speaker(record: Record) -> str | None:
    last = next((event for event in reversed(record.events) if isinstance(event, Routed | Turn)), None)
    return last.target if isinstance(last, Routed) else None


def _progress(record: Record, after: int) -> dict[str, Any]:
    run, total, following = summary_of(record.folder), record.total(), _next_speaker(record)
    active, is_stopped = following if run.running else None, run.status == "incomplete" and not run.running
    resume = clean(command_line("resume", record.folder)) if is_stopped and record.start.kind != "chat" else ""
    facts = [
        count(len(record.turns), "message"),
        count(total.tokens, "token"),
        f"{duration(total.seconds)} of model time",
    ]
    facts[1:1] = [count(record.revisions, "revision")] if record.start.kind == "plan" else []
    summary = _page(
        "progress.html",
        record=record,
        status=run.status,
        words="stopped before it was finished" if is_stopped else _in_words(run),
        resume=resume,
        active=active and speaker(active),
        facts=facts,
        graph=_team_graph(record, active),
        address=_address(record.folder),
    )
    ending = _page(
        "ending.html",
        record=record,
        name=clean(record.folder.name),
        is_stopped=is_stopped,
        waiting=following and speaker(following),
        resume=resume,
        usage=to_html([usage_table(record)]),
    )
    turns = [_turn(turn) for turn in record.turns[after:]]
    return {"summary": summary, "ending": ending, "turns": turns, "speaker": active, "status": record.status}


def _listing(folder: Path) -> dict[str, str]:
    run = summary_of(folder)
    origin = [" and ".join(run.models), run.forked_from and f"rewound from {run.forked_from}"]
    return {
        "name": clean(folder.name),
        "address": _address(folder),
        "kind": run.kind,
        "status": "error" if run.status == "unreadable" else run.status,
        "words": _in_words(run),
        "when": run.updated,
        "idea": shorten(run.idea, 140 if run.updated else 400),
        "origin": shorten(" · ".join(filter(None, origin)), 200),
    }


def _error_page(error: Any) -> str:
    heading, message = _ERRORS.get(error.status_code, _UNEXPECTED)
    bottle.response.headers.update(_HEADERS)
    return _page("error.html", heading=heading, message=message or clean(str(error.body)))


def _no_such_page(path: str) -> None:
    raise bottle.HTTPError(404, "There is no page at this address.")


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
    plan, trail = (
        current_plan(record, lambda _: None),
        [("All runs", "/"), (clean(record.folder.name), _address(record.folder))],
    )
    return plan_html(plan, record.models(), history(record), progress_of(record, plan), trail)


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
                raise bottle.HTTPError(
                    404, f"There is no run called {shorten(name, 80)} in {root}/. It may have been moved."
                )
            try:
                return view(Record.read(folder))
            except UsageError as error:
                raise bottle.HTTPError(422, str(error)) from None

        return route

    app.add_hook("before_request", _refuse_foreign_hosts)
    app.add_hook("after_request", lambda: bottle.response.headers.update(_HEADERS))
    app.get("/")(lambda: _page("runs.html", runs=[_listing(folder) for folder in runs()]))
    app.get("/listing")(lambda: {"runs": _page("listing.html", runs=[_listing(folder) for folder in runs()])})
    app.get("/follow.js")(_script)
    app.get("/runs/<name>")(of_run(lambda record: _page("run.html", run=_listing(record.folder))))
    app.get("/runs/<name>/progress")(of_run(_progress_view))
    app.get("/runs/<name>/plan")(of_run(_plan_view))
    app.get("/<path:path>")(_no_such_page)
    app.default_error_handler = _error_page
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
