"""A proxy that keeps a server's replies by request, so that after a change only the changed calls run again.

It is for tuning. Timings through it mean nothing, and its results flatter: they are for the samples that were tuned on.
"""

import argparse
import hashlib
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx


class Handler(BaseHTTPRequestHandler):
    upstream: str
    folder: Path

    def log_message(self, *_: object) -> None:
        pass

    def answer(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self) -> None:
        reply = httpx.get(self.upstream + self.path, trust_env=False)
        self.answer(reply.status_code, "application/json", reply.content)

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        # The seed follows a call's place in the run, and that moves whenever an earlier step changes.
        asked = {key: value for key, value in request.items() if key not in ("seed", "max_tokens")}
        kept = self.folder / hashlib.sha256(json.dumps(asked).encode()).hexdigest()
        if not kept.exists():
            reply = httpx.post(self.upstream + self.path, json=request, timeout=3600, trust_env=False)
            if reply.status_code != 200:
                self.answer(reply.status_code, "application/json", reply.content)
                return
            kept.write_bytes(reply.content)
        self.answer(200, "text/event-stream", kept.read_bytes())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("upstream", help="an OpenAI-compatible server, without its /v1")
    parser.add_argument("--port", type=int, default=8092)
    parser.add_argument("--folder", type=Path, default=Path("bench/results/replies"))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    Handler.upstream, Handler.folder = args.upstream, args.folder
    ThreadingHTTPServer(("127.0.0.1", args.port), Handler).serve_forever()


if __name__ == "__main__":
    main()
