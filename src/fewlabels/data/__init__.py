"""From what the user brings to a checked dataset: its ids, its typed columns and its own features."""

from typing import TYPE_CHECKING

from fewlabels.lazy import lazy_exports

if TYPE_CHECKING:
    from fewlabels.data.columns.roles import Column
    from fewlabels.data.dataset import Dataset, Schema, as_given
    from fewlabels.data.ids import positions_of
    from fewlabels.data.labels import match_labels, read_labels
    from fewlabels.data.loading import load_dataset
    from fewlabels.data.options import DataOptions

__all__ = [
    "Column",
    "DataOptions",
    "Dataset",
    "Schema",
    "as_given",
    "load_dataset",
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
        "Schema": "dataset",
        "as_given": "dataset",
        "load_dataset": "loading",
        "match_labels": "labels",
        "read_labels": "labels",
        "positions_of": "ids",
    },
)
