"""The command line: its parser, and the commands that need no GroupChat of planners."""
