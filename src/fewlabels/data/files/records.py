"""JSON Lines, or one JSON array of records."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from fewlabels.data.files import limits
from fewlabels.data.files.cells import repaired
from fewlabels.data.files.content import read_as_utf8, suffix_of
from fewlabels.data.files.names import unique_names
from fewlabels.data.files.options import ReadOptions
from fewlabels.errors import InputError

_NOT_SPACE = re.compile(r"\S")
_FEW_KEYS = 20
_INVERTED = "_inverted_index"  # OpenAlex gives an abstract as the places of each of its words


def read_records(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Values keep their types. A nested object gives columns such as `user.name`."""
    text = read_as_utf8(path, options.encoding).decode()
    values = list(_values(text, path))
    if suffix_of(path) == ".json" and len(values) == 1 and text.lstrip().startswith("{"):
        values = _rows_within(values[0], path)
    records = _flattened([_as_row(value, path) for value in values])
    names = list(dict.fromkeys(name for record in records for name in record))
    limits.COLUMNS.check(len(names), path.name)
    limits.PADDED_CELLS.check(len(names) * len(records) - sum(map(len, records)), path.name)
    columns = [_as_column([record.get(name) for record in records]) for name in names]
    return pd.DataFrame(dict(zip(unique_names(names), columns, strict=True)))


def _values(text: str, path: Path) -> Iterator[Any]:
    decoder = json.JSONDecoder(strict=False)
    at = 0
    try:
        while start := _NOT_SPACE.search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            yield from value if isinstance(value, list) else [value]
    except RecursionError as error:
        raise limits.JSON_DEPTH.error(path.name) from error
    except ValueError as error:
        raise InputError(f"{path.name} is not valid JSON ({error}): mend that line") from error


def _rows_within(whole: dict[str, Any], path: Path) -> list[Any]:
    """Web services wrap their rows, as in `{"count": 2, "tickets": [...]}`. Any other object is one row."""
    if isinstance(whole.get("text"), str):
        return [whole]
    lists = [each for each in whole.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
    if len(lists) == 1:
        return lists[0]
    if lists or all(isinstance(each, dict | list) for each in whole.values()):
        raise InputError(
            f"{path.name} holds one object, and not a list of rows: save a list with an object for each row, "
            "as pandas does with orient='records'"
        )
    return [whole]


def _as_row(value: Any, path: Path) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise InputError(
            f'{path.name} holds {value!r:.30} where a row should be: write each row as in {{"text": "…"}}'
        )
    _check_depth(value, path)
    return value


def _check_depth(value: Any, path: Path, depth: int = 1) -> None:
    limits.JSON_DEPTH.check(depth, path.name)
    for inner in value.values() if isinstance(value, dict) else value:
        if isinstance(inner, dict | list):
            _check_depth(inner, path, depth + 1)


def _flattened(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Each nested object gives a column for each key, unless its keys are data and differ by row."""
    while True:
        objects: dict[str, list[dict[str, Any]]] = {}
        for record in records:
            for name, value in record.items():
                if isinstance(value, dict):
                    objects.setdefault(name, []).append(value)
        opened = {name for name, each in objects.items() if name.endswith(_INVERTED) or _share_keys(each)}
        if not opened:
            return records
        records = [dict(_opened(record, opened)) for record in records]


def _share_keys(objects: list[dict[str, Any]]) -> bool:
    return len(set().union(*objects)) <= max(_FEW_KEYS, 2 * sum(map(len, objects)) / len(objects))


def _opened(record: dict[str, Any], names: set[str]) -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if name not in names or not (value is None or isinstance(value, dict)):
            yield name, value
        elif name.endswith(_INVERTED):
            lists = ((word, places) for word, places in (value or {}).items() if isinstance(places, list))
            words = sorted((at, word) for word, places in lists for at in places if isinstance(at, int))
            yield name.removesuffix(_INVERTED), " ".join(word for _, word in words)
        else:
            yield from ((f"{name}.{key}", inner) for key, inner in (value or {}).items())


def _as_column(values: list[Any]) -> pd.Series:
    """Whole numbers beside nulls stay as they are, since a float would round a long id."""
    column = pd.Series(
        [repaired(value) if isinstance(value, str) else value for value in values], dtype=object
    )
    return (
        column if pd.api.types.infer_dtype(column) == "integer" and None in values else column.infer_objects()
    )
