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
    version: str = "0.24.0"  # Ollama's
    details: dict = field(default_factory=dict)  # by model: its family, or its remote_host
    redirect: str = ""  # where every request is sent on to
    key: str | None = None
    capabilities: tuple = ("completion",)
    pullable: tuple = ()
    sized: set = field(default_factory=set)  # the models whose pull has been begun
    files: dict = field(default_factory=dict)  # served by path, as a model hub would
    cut_downloads: int = 0
    port: int = 0
    requests: list = field(default_factory=list)
    blobs: dict = field(default_factory=dict)  # by digest
    xet_status: int = 0  # if set, weights are stored in Xet, and its server answers so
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

    @property
    def converts(self):
        """From 0.34.1, safetensors go to the MLX engine. A build from source calls itself 0.0.0."""
        return (0, 0, 0) < tuple(map(int, self.version.split("."))) < (0, 34, 1)

    def family(self, name):
        return self.details.get(name, {}).get("family")

    def import_error(self, body):
        """The status and words with which Ollama refuses safetensors. Under a 200, they are a line of the stream."""
        files = body["files"]
        (architecture,) = json.loads(self.blobs[files["config.json"]])["architectures"]
        if not self.converts and body.get("quantize") == "q8_0":
            return 400, 'unsupported quantize type "q8_0"'
        if architecture != "Llama" and self.converts:
            return 200, f'unsupported architecture "{architecture}"'
        if architecture != "Llama":
            return 200, f'unsupported MLX architecture: model "{architecture}"'
        return None if "tokenizer.json" in files else (200, "unknown tokenizer format")

    def listing(self, path):
        kinds = {name: "embedding" if "embed" in name else "llm" for name in self.models}
        ids = {"data": [{"id": name, "owned_by": "library" if self.dialect == "ollama" else "me"} for name in kinds]}
        tags = [
            {
                "name": n,
                "details": {"family": self.family(n)},
                "remote_host": self.details.get(n, {}).get("remote_host"),
            }
            for n in kinds
        ]
        loaded = [
            {
                "key": n,
                "type": k,
                "architecture": self.family(n),
                "max_context_length": 131072,
                "capabilities": {"reasoning": "thinking" in self.capabilities},
            }
            | {"loaded_instances": [{"id": n, "config": {"context_length": self.window}}] * ("unloaded" not in n)}
            for n, k in kinds.items()
        ]
        older = [
            {"id": n, "type": k, "arch": self.family(n), "state": "loaded", "loaded_context_length": self.window}
            for n, k in kinds.items()
        ]
        return {
            "ollama": {"/api/tags": {"models": tags}, "/api/version": {"version": self.version}},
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
        if self.owner.redirect:
            self.send({}, 307, Location=self.owner.redirect + self.path)
            return False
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
        elif path == "/xet-token":
            expiry = str(int(time.time()) + 3600)
            self.send({}, X_Xet_Cas_Url=f"{self.owner.root}/xet", X_Xet_Access_Token="t", X_Xet_Token_Expiration=expiry)
        elif path.startswith("/xet/"):
            self.send({}, self.owner.xet_status)
        elif (listing := self.owner.listing(self.path)) is not None:
            self.send(listing)
        else:
            self.not_found()

    def do_HEAD(self):
        data = self.owner.files.get(self.path, b"")
        digest, xet = hashlib.sha256(data).hexdigest(), {}
        if self.owner.xet_status and self.path.endswith(".safetensors"):
            xet = {"X_Xet_Hash": digest, "X_Xet_Refresh_Route": f"{self.owner.root}/xet-token"}
        self.start(Content_Length=str(len(data)), ETag=digest, X_Repo_Commit="0" * 40, **xet)

    def download(self, data):
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.start(206 if start else 200, Content_Length=str(len(data) - start))
        cut = self.path.endswith(".safetensors") and self.owner.cut_downloads > 0
        self.owner.cut_downloads -= cut
        self.wfile.write(data[start : len(data) // 2 if cut else None])

    def do_POST(self):
        if self.path.startswith("/api/blobs/"):
            self.owner.blobs[self.path.rpartition("/")[2]] = self.rfile.read(int(self.headers["Content-Length"]))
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
                    "details": {"family": self.owner.family(body["model"])},
                    "capabilities": ["embedding"] if "embed" in body["model"] else self.owner.capabilities,
                }
            )
        elif self.path == "/api/create" and (refusal := self.owner.import_error(body)):
            self.send({"error": refusal[1]}, refusal[0])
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
        if self.path == "/api/pull" and name not in self.owner.sized:
            self.owner.sized.add(name)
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
