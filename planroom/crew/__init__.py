"""The coding team, its workspace and its sandbox."""
