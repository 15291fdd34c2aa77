"""Reading files into tables of cells."""

from typing import TYPE_CHECKING

from fewlabels.lazy import lazy_exports

if TYPE_CHECKING:
    from fewlabels.data.files.options import AmbiguousInput, ReadOptions
    from fewlabels.data.files.tables import read_table

__all__ = ["AmbiguousInput", "ReadOptions", "read_table"]
__getattr__ = lazy_exports(
    __name__, {"AmbiguousInput": "options", "ReadOptions": "options", "read_table": "tables"}
)
