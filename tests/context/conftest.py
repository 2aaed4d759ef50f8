from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from planroom.context.index import CodeIndex


@pytest.fixture
def write():
    def files(texts):
        for name, text in texts.items():
            Path("project", name).parent.mkdir(parents=True, exist_ok=True)
            Path("project", name).write_bytes(text if isinstance(text, bytes) else text.encode())

    return files


@pytest.fixture
def indexed(write):
    """Writes files under project/, and reads that folder, or the paths in it that are named."""
    with ExitStack() as stack:

        def index(texts, *named):
            write(texts)
            paths = [Path("project", name) for name in named or [""]]
            return stack.enter_context(closing(CodeIndex(paths, Path("project").resolve())))

        yield index
