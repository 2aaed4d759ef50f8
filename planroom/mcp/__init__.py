"""Serves plans, tasks and `verify` to a coding agent, over the Model Context Protocol."""
