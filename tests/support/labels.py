"""Lets a scripted model see which step each request is for. As a program, it is main.py with that added."""

import sys
import threading
from pathlib import Path
from urllib.parse import quote

HEADER = "x-step"
_asking = threading.local()


def current():
    return getattr(_asking, "label", "")


def note_labels(patch=setattr):
    import httpx

    from planroom.llm.caller import Caller

    ask, send = Caller.ask, httpx.HTTPTransport.handle_request

    def labelled_ask(self, agent, question):
        _asking.label = question.label
        try:
            return ask(self, agent, question)
        finally:
            _asking.label = ""

    def labelled_send(self, request):
        if current():
            request.headers[HEADER] = quote(current())
        return send(self, request)

    patch(Caller, "ask", labelled_ask)
    patch(httpx.HTTPTransport, "handle_request", labelled_send)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).parents[2])
    import main

    note_labels()
    sys.argv[0] = main.__file__
    main.run()
