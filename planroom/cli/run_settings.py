"""Chooses the settings for more work on a run, so that it stays on its server unless the user says otherwise."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from planroom.cli.consent import ask_once, confirm, host_of
from planroom.console import ENV_FILE
from planroom.runs.events import Setup
from planroom.runs.record import Record
from planroom.runs.user_state import recall, remember
from planroom.settings import ENVIRONMENT, Settings, load_settings
from planroom.ui.terminal import Terminal

# For each tier, the settings that can give its server's address. The first that is set counts.
_ADDRESSES = {
    "reasoning": ("REASONING_BASE_URL", "LLM_BASE_URL", "OLLAMA_HOST"),
    "code": ("CODE_BASE_URL", "LLM_BASE_URL", "OLLAMA_HOST"),
}


@dataclass(frozen=True)
class Choice:
    settings: Settings
    file: Path  # absolute; it need not exist
    is_named: bool  # the user gave the file, with --env-file

    @staticmethod
    def today(settings: Settings, env_file: Path | None) -> "Choice":
        return Choice(settings, Path(os.path.abspath(env_file or ".env")), env_file is not None)

    def _value(self, name: str) -> str:
        if name == "OLLAMA_HOST" and self.settings.llm_provider not in (None, "ollama"):
            return ""
        return host_of(getattr(self.settings, name.lower()) or "")

    def address_setting(self, tier: str) -> str:
        return next((name for name in _ADDRESSES[tier] if self._value(name)), "LLM_BASE_URL")

    def setup(self) -> Setup:
        names = sorted({name for names in _ADDRESSES.values() for name in names})
        return Setup(
            file=str(self.file),
            is_named=self.is_named,
            servers={tier: self._value(self.address_setting(tier)) for tier in _ADDRESSES},
            shell={name: self._value(name) for name in names if self.settings.sources.get(name) == ENVIRONMENT},
        )


def note_as_used(record: Record, choice: Choice) -> None:
    remember("used", record.folder.resolve(), choice.file)


def _moved_tiers(used: Setup, choice: Choice) -> list[str]:
    return [tier for tier, address in choice.setup().servers.items() if address != used.servers.get(tier)]


def _says_to_move(used: Setup, choice: Choice, tier: str) -> bool:
    """The user says so by setting the address in the shell, naming a file, or editing the run's own."""
    name, shell = choice.address_setting(tier), choice.setup().shell
    if name in shell and shell[name] != used.shell.get(name):
        return True
    is_same_file = choice.file == Path(used.file)
    if is_same_file and used.servers.get(tier) in used.shell.values():
        # The shell overrode this file and no longer does, as in a new terminal. That is no edit.
        return choice.is_named and not used.is_named
    return choice.is_named or (is_same_file and os.path.isfile(choice.file))


def _with_the_runs_file(record: Record, used: Setup, today: Choice, terminal: Terminal) -> Choice:
    file = Path(used.file)
    is_own = bool(recall("used", record.folder.resolve(), file))
    if file == today.file:
        return replace(today, is_named=is_own and used.is_named)
    if not os.path.isfile(file):
        return today
    if not is_own:
        if all(_says_to_move(used, today, tier) for tier in _moved_tiers(used, today)):
            return today
        situation = f"{record.folder} names {file} as its settings file, and you have not used that file for it here."
        ask_once(terminal, ("settings", record.folder.resolve(), file), situation, "Or name one with --env-file.")
    shown = file.relative_to(Path.cwd()) if file.is_relative_to(Path.cwd()) else file
    terminal.say(f"Using the run's settings file: {shown}")
    settings = load_settings(shown)
    for warning in settings.warnings:
        terminal.say(f"Warning: {warning}")
    choice = Choice(settings, file, is_own and used.is_named)
    if choice.is_named:  # a printed command must not put the journal's word in the user's mouth
        ENV_FILE.set(shown)
    return choice


def _in_words(address: str | None) -> str:
    return address or "this machine's default server"


def choose(record: Record, today: Choice, terminal: Terminal) -> Choice:
    used = record.setup
    if not used:  # an older release did not record it
        return today
    choice = today if today.is_named else _with_the_runs_file(record, used, today, terminal)
    servers = choice.setup().servers
    moves = {(used.servers.get(tier), servers[tier]): tier for tier in _moved_tiers(used, choice)}
    for (old, new), tier in moves.items():
        if not _says_to_move(used, choice, tier):
            situation = f"{record.folder} ran on {_in_words(old)}, and today's settings lead to {_in_words(new)}."
            how = (
                f"To say which server it should use, set {choice.address_setting(tier)} in the environment, "
                "or name a settings file with --env-file."
            )
            confirm(terminal, situation, "Send it there?", how)
        terminal.say(f"Moving from {_in_words(old)} to {_in_words(new)}.", "yellow")
    return choice
