"""The plan: its types, checks and patches. Pure, with no I/O and no AG2."""
