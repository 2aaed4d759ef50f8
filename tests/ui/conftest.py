import threading
from pathlib import Path

import pytest

from planroom.ui.web import open_server


@pytest.fixture
def site():
    with open_server(Path("plans").resolve(), 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield "http://{}:{}".format(*server.server_address)
        server.shutdown()
