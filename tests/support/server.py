"""A model server on loopback that speaks Ollama's and OpenAI's dialects, and misbehaves on request."""

import contextlib
import hashlib
import json
import socket
import struct
import threading
import time
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.script import Script


@dataclass
class ScriptedServer(Script):
    dialect: str = "ollama"  # or lmstudio, lmstudio-v0, openai
    models: list = field(default_factory=lambda: ["scripted:8b"])
    key: str | None = None
    capabilities: tuple = ("completion",)
    pullable: tuple = ()
    files: dict = field(default_factory=dict)  # served by path, as a model hub would
    cut_downloads: int = 0
    port: int = 0
    requests: list = field(default_factory=list)
    blobs: list = field(default_factory=list)
    released: threading.Event = field(default_factory=threading.Event)

    def __enter__(self):
        self.http = ThreadingHTTPServer(("127.0.0.1", self.port), type("Bound", (Handler,), {"owner": self}))
        self.http.socket.listen(64)
        self.root = f"http://127.0.0.1:{self.http.server_port}"
        self.url = self.root if self.dialect == "ollama" else f"{self.root}/v1"
        threading.Thread(target=self.http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.http.shutdown()
        self.http.server_close()

    def listing(self, path):
        kinds = {name: "embedding" if "embed" in name else "llm" for name in self.models}
        ids = {"data": [{"id": name} for name in kinds]}
        loaded = [
            {
                "key": n,
                "type": k,
                "max_context_length": 131072,
                "capabilities": {"reasoning": "thinking" in self.capabilities},
            }
            | {"loaded_instances": [{"id": n, "config": {"context_length": self.window}}] * ("unloaded" not in n)}
            for n, k in kinds.items()
        ]
        older = [
            {"id": n, "type": k, "state": "loaded", "loaded_context_length": self.window} for n, k in kinds.items()
        ]
        return {
            "ollama": {"/api/tags": {"models": [{"name": n} for n in kinds]}, "/api/version": {"version": "0"}},
            "lmstudio": {"/api/v1/models": {"models": loaded}},
            "lmstudio-v0": {"/api/v0/models": {"data": older}},
            "openai": {},
        }[self.dialect].get(path, ids if path == "/v1/models" else None)


class Handler(BaseHTTPRequestHandler):
    owner: ScriptedServer
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def start(self, status=200, kind="application/json", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": kind, **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()

    def send(self, value, status=200, **headers):
        self.start(status, **headers)
        self.wfile.write(json.dumps(value).encode())

    def admitted(self):
        self.owner.requests.append((self.command, self.path, dict(self.headers)))
        if self.owner.key and self.headers.get("Authorization") != f"Bearer {self.owner.key}":
            self.send({"error": f"invalid token {self.headers.get('Authorization')}"}, 401)
            return False
        return True

    def not_found(self):
        self.send({"error": "Unexpected endpoint or method."}, 200 if "lmstudio" in self.owner.dialect else 404)

    def do_GET(self):
        if not self.admitted():
            return
        if (path := self.path.partition("?")[0]) in self.owner.files:
            self.download(self.owner.files[path])
        elif (listing := self.owner.listing(self.path)) is not None:
            self.send(listing)
        else:
            self.not_found()

    def do_HEAD(self):
        data = self.owner.files.get(self.path, b"")
        self.start(Content_Length=str(len(data)), ETag=hashlib.sha256(data).hexdigest(), X_Repo_Commit="0" * 40)

    def download(self, data):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.start(206 if start else 200, Content_Length=str(len(data) - start))
        cut = self.path.endswith(".safetensors") and self.owner.cut_downloads > 0
        self.owner.cut_downloads -= cut
        self.wfile.write(data[start : len(data) // 2 if cut else None])

    def do_POST(self):
        if self.path.startswith("/api/blobs/"):
            self.owner.blobs.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send({}, 201)
            return
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self.admitted():
            return
        if self.path in ("/api/chat", "/v1/chat/completions"):
            self.chat(*self.owner.act_for(body, dict(self.headers)))
        elif self.path == "/api/show":
            info = {"general.architecture": "llama", "llama.context_length": self.owner.window}
            self.send(
                {
                    "model_info": info,
                    "capabilities": ["embedding"] if "embed" in body["model"] else self.owner.capabilities,
                }
            )
        elif self.path == "/api/create" and len(body["files"]) == 2:
            is_known = any(b"Llama" in blob for blob in self.owner.blobs)
            self.send({"error": "unknown tokenizer format" if is_known else 'unsupported architecture "Odd"'}, 500)
        elif self.path in ("/api/pull", "/api/create"):
            self.fetch(body["model"])
        else:
            self.not_found()

    def fetch(self, name):
        self.start()
        if self.path == "/api/pull" and name not in self.owner.pullable:
            self.frame({"error": "pull model manifest: file does not exist"})
            return
        self.frame({"status": "pulling", "total": 5_200_000_000, "completed": 0})
        if self.path == "/api/pull" and sum(path == self.path for _, path, _ in self.owner.requests) % 2:
            return  # the client hangs up once it knows the size
        self.owner.models.append(name if ":" in name else f"{name}:latest")
        self.frame({"status": "pulling", "total": 5_200_000_000, "completed": 5_200_000_000})
        self.frame({"status": "success"})

    def frame(self, value):
        line = json.dumps(value)
        self.wfile.write((f"data: {line}\n\n" if self.path.startswith("/v1") else f"{line}\n").encode())

    def piece(self, text="", thinking=""):
        if self.path.startswith("/v1"):
            self.frame({"choices": [{"index": 0, "delta": {"content": text, "reasoning_content": thinking}}]})
        else:
            self.frame({"message": {"role": "assistant", "content": text, "thinking": thinking}, "done": False})

    def chat(self, call, act):
        self.owner.released.wait(act.delay)
        if act.status:
            self.send({"error": act.error}, act.status, **{"Retry_After": act.retry_after} if act.retry_after else {})
            return
        text = call.answer() if act.text is None else act.text
        self.start(kind="text/event-stream" if self.path.startswith("/v1") else "application/x-ndjson")
        if act.thinking:
            self.piece(thinking=act.thinking)
        size = 12 if act.drip else 200
        for place in range(0, len(text) // 2 if act.reset or act.error else len(text), size):
            self.piece(text[place : place + size])
            time.sleep(act.drip)
        while act.endless and not self.owner.released.is_set():
            self.piece("and so on, ")
        if act.reset:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif act.error:
            self.frame({"error": act.error})
        elif act.finish == "":
            self.wfile.write(b"data: [DONE]\n\n")
        elif act.finish and self.path.startswith("/v1"):
            self.frame({"choices": [{"index": 0, "delta": {}, "finish_reason": act.finish}]})
            self.frame({"choices": [], "usage": {"prompt_tokens": call.tokens, "completion_tokens": len(text) // 4}})
            self.wfile.write(b"data: [DONE]\n\n")
        elif act.finish:
            counts = {"prompt_eval_count": call.tokens, "eval_count": len(text) // 4}
            self.frame(
                {"message": {"role": "assistant", "content": ""}, "done": True, "done_reason": act.finish} | counts
            )
