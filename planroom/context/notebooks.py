"""A Jupyter notebook as a script."""

from planroom.text import parse_json


def _is_code(cell: dict[str, object], source: str) -> bool:
    return cell.get("cell_type") == "code" and not source.lstrip().startswith("%%")


def as_script(notebook: str) -> str | None:
    """Its cells without their outputs, or None if it is damaged. Prose and magics become comments."""
    try:
        cells = [(cell, "".join(cell.get("source", ""))) for cell in parse_json(notebook)["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    lines = []
    for cell, source in cells:
        is_code = _is_code(cell, source)
        for line in source.splitlines():
            lines.append(line if is_code and not line.lstrip().startswith(("!", "%")) else f"# {line}")
        lines.append("")
    return "\n".join(lines).encode(errors="replace").decode()  # JSON can spell a lone surrogate
