"""Tables that read well in a terminal and render as Markdown."""

import re
from collections.abc import Sequence

Cell = str | float | None


def table(header: Sequence[str], rows: Sequence[Sequence[Cell]]) -> str:
    """Floats get two decimals, None is a dash, and text is escaped."""
    lines = [[_text(cell) for cell in line] for line in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def _text(cell: Cell) -> str:
    if isinstance(cell, str):  # names are the user's, and must not turn into markup
        return re.sub(r"[\\|<>\[\]`*]", r"\\\g<0>", " ".join(cell.split()))
    return "-" if cell is None else str(cell) if isinstance(cell, int) else f"{cell:.2f}"
