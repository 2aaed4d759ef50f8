"""Paths inside a project."""

import re


def path_problem(path: str) -> str:
    """Why a path is not a plain one inside the project, or "" if it is."""
    parts = path.split("/")
    if path.startswith(("/", "~")) or re.match(r"[A-Za-z]:", path):
        return "is absolute"
    if ".." in path.replace("\\", "/").split("/"):
        return "leaves the project"
    if "" in parts or "." in parts or re.search(r'[\\<>:"|?*\x00-\x1f]', path) or max(map(len, parts)) > 100:
        return "is not a plain file path"
    return "is inside .git" if ".git" in map(str.lower, parts) else ""
