"""Decides what of a file stays on this machine. Each reader gives the spans to hide, and hides when in doubt."""
