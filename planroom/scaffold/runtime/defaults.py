"""The spec's own defaults for the variables that the program reads too. A project gets its own."""

DEFAULTS: dict[str, object] = {}
