"""From a grid of text cells, as a sheet shows it, to a table with named columns."""

from collections.abc import Sequence
from functools import reduce
from itertools import zip_longest

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fewlabels.files import limits
from fewlabels.files.footer import TAIL_ROWS, find_footer
from fewlabels.files.header import Cells, Header
from fewlabels.files.names import unique_names


def grid_of(rows: Sequence[Cells], source: str) -> pa.Table:
    """Rows of any lengths as columns of text, padded with blanks."""
    width = max(map(len, rows), default=0)
    limits.COLUMNS.check(width, source)
    limits.PADDED_CELLS.check(width * len(rows) - sum(map(len, rows)), source)
    columns = [pa.array(cells, pa.large_string()) for cells in zip_longest(*rows, fillvalue="")]
    return pa.table(columns, names=[str(place) for place in range(width)])


def to_table(body: pa.Table, header: Header) -> pd.DataFrame:
    """The data under their names, less empty rows and columns with neither name nor content.

    `attrs["notes"]` says what else was skipped.
    """
    blanks = [pa.repeat(pa.scalar("", pa.large_string()), len(body))] * (len(header.names) - body.num_columns)
    named = zip_longest(header.names, body.columns + blanks, fillvalue="")
    kept = [(name, cells) for name, cells in named if name.strip() or pc.any(_filled(cells)).as_py()]
    table = pa.table([cells for _, cells in kept], names=unique_names(name for name, _ in kept))
    if len(kept) > 1 and not pc.all(_filled(table[0])).as_py():
        table = table.filter(reduce(pc.or_, map(_filled, table.columns)))
    tail = table.slice(max(0, len(table) - TAIL_ROWS))
    skipped, notes = find_footer(list(zip(*(cells.to_pylist() for cells in tail.columns), strict=True)))
    frame = table.slice(0, len(table) - skipped).to_pandas()
    frame.attrs["notes"] = [*header.notes, *notes]
    return frame


def _filled(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.and_not(pc.not_equal(cells, ""), pc.utf8_is_space(cells))
