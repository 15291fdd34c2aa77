"""A file of class names and descriptions."""

import re
from pathlib import Path

from fewlabels.data import files
from fewlabels.errors import InputError

_NAME_HEADINGS = {"class", "classes", "name", "class name", "class_name", "label", "category"}
_DESCRIPTION_HEADINGS = {"description", "descriptions", "definition", "meaning"}


def read_classes(path: Path) -> dict[str, str]:
    """From a table of two columns, with or without a header, or from lines of `name: description`."""
    table = files.read_table(path, files.ReadOptions(header_row=0)).fillna("").astype(str)
    rows = table.to_numpy().tolist()
    if table.shape[1] == 1:
        rows = [re.split(": |\t", line, maxsplit=1) for (line,) in rows]
    pairs = [
        (row[0].strip(), " ".join(cell.strip() for cell in row[1:]).strip()) for row in rows if row[0].strip()
    ]
    for at, (name, description) in enumerate(pairs[:5]):
        headed = description and description.casefold() in _DESCRIPTION_HEADINGS
        if headed or (at == 0 and not description and name.casefold() in _NAME_HEADINGS):
            pairs = pairs[at + 1 :]
            break
    if not pairs:
        raise InputError(f"{path.name} names no class: put one on each line, with any description beside it")
    return dict(pairs)
