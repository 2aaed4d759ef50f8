"""The commands that look at the set-up: config and doctor."""

import argparse
import shutil
from collections.abc import Iterator

from planroom.cli.process import print_json
from planroom.errors import Exit, PlanroomError
from planroom.settings import DEFAULT_HUB, DEFAULT_MODEL, KEYS, PARSERS, Settings
from planroom.text import one_line

_SMALLEST_GOOD_WINDOW = 4096
_UNSET = {
    "LLM_PROVIDER": "(whichever is running)",
    "LLM_BASE_URL": "(the provider's)",
    "REASONING_BASE_URL": "(LLM_BASE_URL)",
    "CODE_BASE_URL": "(LLM_BASE_URL)",
    "REASONING_MODEL": f"({DEFAULT_MODEL}, or a model that the server has)",
    "CODE_MODEL": "(the reasoning model)",
    "HF_ENDPOINT": f"({DEFAULT_HUB})",
}


def show_config(args: argparse.Namespace, settings: Settings) -> int:
    values = {name: getattr(settings, name.lower()) for name in PARSERS}
    for name in KEYS:
        values[name] = values[name] and "(hidden)"
    if "@" in (settings.hf_endpoint or ""):  # it holds a password
        values["HF_ENDPOINT"] = "(hidden)"
    values["STARTER_MODELS"] = ",".join(settings.starter_models)
    if args.json:
        print_json(
            run=None,
            status="ok",
            settings={n: {"value": v, "source": settings.sources.get(n, "default")} for n, v in values.items()},
        )
        return Exit.DONE
    for name, value in values.items():
        shown = _UNSET.get(name, "(not set)") if value is None else str(value)
        print(f"{name:<22} {one_line(shown):<50} {one_line(settings.sources.get(name, 'default'))}")
    return Exit.DONE


def _model_checks(settings: Settings) -> Iterator[tuple[str, str, str]]:
    from planroom.servers.connect import TIERS, Connector, NothingRunning
    from planroom.ui.terminal import Terminal

    notes: list[str] = []

    class Listener(Terminal):
        def say(self, text: str, style: str = "") -> None:
            notes.append(text)

    connector = Connector(settings, Listener(), None)
    for tier in TIERS:
        try:
            model = connector.model(tier)
        except NothingRunning as error:
            install = "" if shutil.which("ollama") else ", and offers to install it"
            yield "fail", f"{tier} model", f"{error} `plan` starts a private Ollama{install}."
        except PlanroomError as error:
            yield "fail", f"{tier} model", str(error)
        else:
            yield "ok", f"{tier} model", f"{model.name} on {model.server}"
            if model.window >= _SMALLEST_GOOD_WINDOW:
                yield "ok", f"{tier} window", f"{model.window:,} tokens"
            else:
                advice = f"set LLM_NUM_CTX to {_SMALLEST_GOOD_WINDOW} or more"
                yield "warn", f"{tier} window", f"{model.window:,} tokens; {advice}"
    yield from (("warn", "note", note) for note in notes)


def doctor(args: argparse.Namespace, settings: Settings) -> int:
    from planroom.crew.sandbox import NO_SANDBOX, find_sandbox

    sandbox = find_sandbox()
    results = [
        *_model_checks(settings),
        ("ok", "sandbox", sandbox) if sandbox else ("warn", "sandbox", NO_SANDBOX),
        ("ok", "git", "found") if shutil.which("git") else ("warn", "git", "`build` needs git. Install it."),
    ]
    failed = any(result == "fail" for result, _, _ in results)
    if args.json:
        print_json(
            run=None,
            status="failed" if failed else "ok",
            checks=[dict(zip(("result", "name", "detail"), row, strict=True)) for row in results],
        )
    else:
        for result, name, detail in results:
            print(f"{result:<5} {name:<17} {one_line(detail)}")
    return Exit.FAILED if failed else Exit.DONE
