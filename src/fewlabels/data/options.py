"""The one record of how to read the user's data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from fewlabels.data.files.names import listed
from fewlabels.data.files.options import ReadOptions
from fewlabels.errors import InputError, option

FEATURE_ROLES = ("text", "number", "date", "category", "picture")
DECIMAL_MARKS = {".": ".", ",": ",", "point": ".", "comma": ","}
DATE_ORDERS = ("dmy", "mdy")


@dataclass(frozen=True, kw_only=True)
class DataOptions(ReadOptions):
    """A file's layout, and what its columns mean. Column names are matched whatever their letter case."""

    id_column: Any = None
    label_column: Any = None
    """The column of known labels. Or several, each with the answers of the person that it is named after."""
    person_column: Any = None
    """Says who answered, in a file that has one line for each answer."""
    use: Sequence[Any] = ()
    """Columns that are features, whatever they look like."""
    ignore: Sequence[Any] = ()
    roles: Mapping[Any, str] = field(default_factory=dict)
    """Columns that are features of a stated kind: text, number, date, category, picture or document."""
    features: Any = field(default=None, repr=False)
    """The user's own matrix: an array, a path, or the name of a column of embeddings."""
    hint_column: Sequence[Any] = ()
    """One or several columns of labels that may be wrong."""
    hint_confidence: Sequence[Any] = ()
    """The column of confidences for each hint column, in their order. None stands for no such column."""
    weight_column: Any = None
    """The column of survey weights."""
    decimal: str | None = None
    """The decimal mark, "." or ",", of numbers that read both ways."""
    date_order: str | None = None
    """The order, "dmy" or "mdy", of dates that read both ways."""
    picture_folder: str | PathLike[str] | None = None
    """The folder from which the paths of pictures or documents start."""

    @property
    def day_first(self) -> bool | None:
        return None if self.date_order is None else self.date_order == "dmy"

    @property
    def label_columns(self) -> tuple[Any, ...]:
        return () if self.label_column is None else _as_tuple(self.label_column)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.roles, Mapping):
            raise InputError(f"{option('roles', '--as')} maps columns to roles, as in {{'Q3': 'text'}}")
        tidy: dict[str, Any] = {
            name: _as_tuple(getattr(self, name)) for name in ("use", "ignore", "hint_column")
        }
        confidences = self.hint_confidence
        if isinstance(confidences, Mapping):
            confidences = [confidences.get(name) for name in tidy["hint_column"]]
        tidy["hint_confidence"] = _as_tuple(confidences)
        labels = tuple(dict.fromkeys(self.label_columns))
        tidy["label_column"] = labels if labels[1:] else next(iter(labels), None)
        tidy["roles"] = {name: str(role).strip().lower() for name, role in self.roles.items()}
        tidy["decimal"] = DECIMAL_MARKS.get(self.decimal or "", self.decimal)
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

        for role in self.roles.values():
            _require_one_of(option("roles", "--as"), role, (*FEATURE_ROLES, "document"))
        _require_one_of(option("decimal"), self.decimal, DECIMAL_MARKS)
        _require_one_of(option("date_order"), self.date_order, DATE_ORDERS)
        if self.person_column is not None and labels[1:]:
            raise InputError(
                f"give a {option('label_column')} for each person, or only one with {option('person_column')}"
            )
        if self.hint_confidence and len(self.hint_confidence) != len(self.hint_column):
            raise InputError(
                f"{option('hint_confidence')} names one column for each {option('hint_column')}, in the "
                f"same order: there are {len(self.hint_confidence)} for {len(self.hint_column)}"
            )


def _as_tuple(names: Any) -> tuple[Any, ...]:
    return tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)


def _require_one_of(name: str, value: str | None, allowed: Iterable[str]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"{name} cannot be {value!r}: give one of {listed(allowed)}")
