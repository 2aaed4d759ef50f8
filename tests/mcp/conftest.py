import os
from contextlib import ExitStack

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client

from planroom.cli.parser import parse
from planroom.cli.serving_mcp import server_for


class Agent:
    """The official client, called without `await`."""

    def __init__(self, server, stack):
        self.portal = stack.enter_context(start_blocking_portal())
        self.client = stack.enter_context(self.portal.wrap_async_context_manager(Client(server)))

    def call(self, tool, **arguments):
        return self.portal.call(self.client.call_tool, tool, arguments)

    def data(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.structured_content

    def text(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert not result.is_error, result.content[0].text
        return result.content[0].text

    def refusal(self, tool, **arguments):
        result = self.call(tool, **arguments)
        assert result.is_error
        return result.content[0].text


@pytest.fixture
def connect(env, dead_url):
    """To a server in this process, with these flags; or to the process that `server` describes."""
    if "LLM_BASE_URL" not in os.environ:
        env(LLM_BASE_URL=dead_url)  # the commands that it starts must find no server of the developer's
    with ExitStack() as stack:
        yield lambda *flags, server=None: Agent(server or server_for(parse(["mcp", *flags])), stack)
