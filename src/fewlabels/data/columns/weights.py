"""A survey's weights: how many people each row stands for."""

import numpy as np
import pandas as pd

from fewlabels.data.columns.numbers import assumed_decimal_mark, parse_numbers, shown_decimal_mark
from fewlabels.data.columns.roles import Column
from fewlabels.data.files.cells import as_text
from fewlabels.errors import InputError


def weight_column(cells: pd.Series, decimal: str | None) -> Column:
    """`decimal` is the mark of the file's numbers, for cells that do not show their own.

    Raises:
        InputError: A row has no weight, or a negative one, or all weights are 0.
    """
    name, texts = str(cells.name), as_text(cells)
    mark = shown_decimal_mark(texts) or decimal or assumed_decimal_mark(name, cells)
    column = Column(name, "weight", "survey weights, which count only in shares", "," if mark == "," else ".")
    weights = parse_numbers(cells, column.decimal)
    if len(unusable := np.flatnonzero(~(weights >= 0))):
        cell = (texts[unusable[0]].as_py() or "").strip()[:40]
        raise InputError(
            f"{name!r} holds no weight in {len(unusable):,} of the rows, first in row {unusable[0] + 1:,}, "
            f"which is {repr(cell) if cell else 'blank'}: give each row a number, or 0 if it should not count"
        )
    if not weights.any():
        raise InputError(f"every weight in {name!r} is 0: name the column that holds the survey's weights")
    return column
