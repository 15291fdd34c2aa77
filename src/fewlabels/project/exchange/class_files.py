"""A file of class names and descriptions."""

import re
from pathlib import Path

from fewlabels.data import files
from fewlabels.errors import InputError

_NAME_HEADINGS = {"class", "classes", "name", "class name", "class_name", "label", "category"}
_DESCRIPTION_HEADINGS = {"description", "descriptions", "definition", "meaning"}
_TITLE_ROWS = 10


def read_classes(path: Path) -> dict[str, str]:
    """From a table of two columns, with or without a header, or from lines of `name: description`."""
    table = files.read_table(path, files.ReadOptions(header_row=0)).fillna("").astype(str)
    rows = [[cell.strip() for cell in row] for row in table.to_numpy().tolist()]
    if table.shape[1] == 1:
        rows = [re.split(r":\s|\t", line, maxsplit=1) for (line,) in rows]
    pairs = [(name, " ".join(cells).strip()) for name, *cells in _below_header(rows) if name]
    if not pairs:
        raise InputError(f"{path.name} names no class: put one on each line, with any description beside it")
    return dict(pairs)


def _below_header(rows: list[list[str]]) -> list[list[str]]:
    """The name and the description, from the columns that a header calls so. Without one, every cell."""
    for at, row in enumerate(rows[:_TITLE_ROWS]):
        cells = [cell.casefold() for cell in row]
        names = [place for place, cell in enumerate(cells) if cell in _NAME_HEADINGS]
        descriptions = [place for place, cell in enumerate(cells) if cell in _DESCRIPTION_HEADINGS]
        if (descriptions and (names or descriptions[0])) or (at == 0 and names and not any(cells[1:])):
            places = [names[0] if names else 0, *descriptions]
            return [[below[place] for place in places if place < len(below)] for below in rows[at + 1 :]]
    return rows
