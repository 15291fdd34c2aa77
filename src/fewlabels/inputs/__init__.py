"""From what the user brings to a checked dataset: its ids, its typed columns and its own features."""

from typing import TYPE_CHECKING

from fewlabels.lazy import lazy_exports

if TYPE_CHECKING:
    from fewlabels.inputs.columns.roles import Column
    from fewlabels.inputs.dataset import Dataset
    from fewlabels.inputs.given import as_given
    from fewlabels.inputs.ids import positions_of
    from fewlabels.inputs.labels import match_labels, read_labels
    from fewlabels.inputs.loading import load
    from fewlabels.inputs.options import DataOptions
    from fewlabels.inputs.schema import Schema

__all__ = [
    "Column",
    "DataOptions",
    "Dataset",
    "Schema",
    "as_given",
    "load",
    "match_labels",
    "positions_of",
    "read_labels",
]
__getattr__ = lazy_exports(
    __name__,
    {
        "Column": "columns.roles",
        "DataOptions": "options",
        "Dataset": "dataset",
        "Schema": "schema",
        "as_given": "given",
        "load": "loading",
        "match_labels": "labels",
        "read_labels": "labels",
        "positions_of": "ids",
    },
)
