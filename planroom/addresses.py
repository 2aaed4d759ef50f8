"""Servers' addresses: mends them, compares them, and tells which are on this machine."""

import ipaddress
import re
import sys
from urllib.parse import urlsplit


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def is_local(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    return is_loopback(host) or host.endswith(".localhost")


def _identity(url: str) -> tuple[str, str | None, int, str]:
    parts = urlsplit(url)
    host = "127.0.0.1" if parts.hostname == "localhost" else parts.hostname
    port = parts.port or (443 if parts.scheme == "https" else 80)
    return parts.scheme, host, port, re.sub(r"(/v1)+$", "", parts.path)


def is_same_server(one: str | None, other: str | None) -> bool:
    """The path counts, since a gateway puts a different server behind each."""
    return one is not None and other is not None and _identity(one) == _identity(other)


def server_url(value: str, bare_port: int | None = None) -> str:
    """Adds a missing scheme, and turns an address to listen on into one to connect to."""
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        port = parts.port or (None if "://" in value else bare_port)
    except ValueError:
        raise ValueError("write an address such as http://127.0.0.1:11434.") from None
    if parts.username or parts.password or parts.query:
        raise ValueError("leave credentials and queries out of the address, and set LLM_API_KEY.")
    host = {"0.0.0.0": "127.0.0.1", "::": "::1", None: "127.0.0.1" if port else ""}.get(parts.hostname, parts.hostname)
    host = "127.0.0.1" if host == "localhost" and sys.platform == "win32" else host
    if parts.scheme not in ("http", "https") or not host or not re.fullmatch(r"[\w.:-]+", host) or " " in value:
        raise ValueError("write an address such as http://127.0.0.1:11434.")
    address = (f"[{host}]" if ":" in host else host) + (f":{port}" if port else "")
    path = re.sub(r"/(chat/completions|models|api/chat|api/generate|api/tags|api)$", "", parts.path.rstrip("/"))
    return f"{parts.scheme}://{address}{path}"


def hub_url(value: str) -> str:
    """Left as it is written, since Hugging Face's own tools read the same variable."""
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write an address such as https://mirror.example.")
    return value.rstrip("/")
