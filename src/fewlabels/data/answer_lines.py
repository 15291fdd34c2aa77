"""Data that several people have labelled: in a column each, or with a line for each answer."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from fewlabels.answers.spelling import is_blank, spaced
from fewlabels.data.columns.roles import Column
from fewlabels.data.dataset import AnswerLines, Dataset, Schema
from fewlabels.data.files import AmbiguousInput
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import match_name
from fewlabels.errors import InputError, option
from fewlabels.wording import counted

MOST_OFFERED = 5
FEW_TWINS = 0.1


def gathered(dataset: Dataset, answer_columns: Sequence[Any], like: Schema | None) -> Dataset:
    """One row for each id or, with no ids, for each set of lines that differ only in who said what.

    A row has the cells of its first line. A column that usually differs between a row's lines, such as the
    time of an answer, lists them all and is left out.
    """
    lines, options = dataset.cells, dataset.options
    texts = pd.DataFrame({name: _evenly_spaced(lines[name]) for name in lines})
    earlier = [each.name for each in like.columns if each.role == "label"] if like else []
    named = (
        match_name(name, lines.columns)
        for name in (options.label_column or "label", *answer_columns, *earlier)
    )
    own = [options.person_column, *filter(None, named)]
    keys = [options.id_column] if options.id_column else [name for name in lines.columns if name not in own]
    if not own[1:] and like is None:
        raise InputError(
            f"{option('person_column')} needs the answers too: name their {option('label_column')}"
        )
    if not keys:
        raise InputError(f"nothing says which lines answer the same row: give {option('id_column')}")
    positions = texts.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()
    firsts = np.unique(positions, return_index=True)[1]
    if not options.id_column and len(firsts) == len(lines) > 1 and like is None:
        raise _which_column_names_rows(texts, keys, options.person_column)

    table, defaults = lines.iloc[firsts].reset_index(drop=True), dict(dataset.defaults)
    notes = [f"The {len(lines):,} lines are answers to {counted(len(firsts), 'row')}."]
    if not options.id_column:
        notes += _near_twins(texts.iloc[firsts][keys])
    n_shared = np.count_nonzero(np.bincount(positions) > 1)
    for name in lines.columns:
        differing = int((texts[name].groupby(positions).nunique() > 1).sum())
        if name in own or differing > n_shared / 2:
            table[name] = texts[name].groupby(positions).agg("; ".join).to_numpy()
            reason = "who answered" if name == options.person_column else "differs from answer to answer"
            defaults[name] = Column(name, "left out", reason)
        elif differing:
            notes.append(f"In {counted(differing, 'row')}, {name!r} differs by line. The first is used.")
    original = dataset.original
    return replace(
        dataset,
        ids=pd.RangeIndex(len(firsts)),
        index=None,
        table=table,
        vectors=None if dataset.vectors is None else dataset.vectors[firsts],
        vectors_path=None,
        original=original.iloc[firsts] if isinstance(original, pd.DataFrame) else original,
        defaults=defaults,
        reading_notes=(*dataset.reading_notes, *notes),
        lines=AnswerLines(lines, positions, texts[options.person_column]),
    )


def _evenly_spaced(cells: pd.Series) -> pd.Series:
    """As text, in which cells that look alike are equal."""
    texts = as_text(cells).to_pandas().str.strip()
    uneven = texts.str.contains("[^ -~]|  ", na=False)
    return texts.mask(uneven, texts[uneven].map(spaced)) if uneven.any() else texts


def _near_twins(rows: pd.DataFrame) -> list[str]:
    """A cell that was changed on one line splits its row in two."""
    hashes = {name: pd.util.hash_array((str(name) + rows[name]).to_numpy(object)) for name in rows}
    whole = sum(hashes.values())
    twins = {name: int(pd.Series(whole - own).duplicated().sum()) for name, own in hashes.items()}
    return [
        f"Only {name!r} tells {counted(count, 'row')} from another. If such rows are the same, give "
        f"{option('id_column')}."
        for name, count in twins.items()
        if 0 < count <= len(rows) * FEW_TWINS
    ][:MOST_OFFERED]


def _which_column_names_rows(texts: pd.DataFrame, columns: list[str], person: str) -> AmbiguousInput:
    """A column of ids repeats, but seldom for one person."""
    repeating = [name for name in columns if texts[name].duplicated().any()]
    likeliest = sorted(repeating, key=lambda name: texts.duplicated([name, person]).sum())[:MOST_OFFERED]
    return AmbiguousInput(
        f"no two lines are alike apart from their answers: give {option('id_column')} to say which lines "
        "answer the same row",
        "Which column says which lines answer the same row?",
        [(name, {"id_column": name}) for name in likeliest or columns[:MOST_OFFERED]],
    )


def with_answers_of(dataset: Dataset, columns: Sequence[str]) -> Dataset:
    """Reads who said what. Of one person's several lines for a row, the last counts."""
    by_person: dict[str, dict[int, Any]] = defaultdict(dict)
    for name in columns:
        if lines := dataset.lines:
            said = zip(
                lines.people.tolist(), lines.positions.tolist(), lines.table[name].tolist(), strict=True
            )
        else:
            said = zip([name] * len(dataset), range(len(dataset)), dataset.cells[name].tolist(), strict=True)
        for line, (person, position, cell) in enumerate(said):
            if is_blank(cell):
                continue
            if not person:
                raise InputError(
                    f"line {line:,} (counting from 0) has an answer, but nobody in "
                    f"{dataset.options.person_column!r}: say who gave it"
                )
            by_person[person][position] = cell
    by_row = defaultdict(list)
    for own in by_person.values():
        for position, cell in own.items():
            by_row[position].append(cell)
    labels = {at: _commonest(cells) for at, cells in sorted(by_row.items())}
    dataset = replace(dataset, labels=labels, labels_by=dict(by_person), label_column=columns[0])
    reason = "people's answers" if dataset.lines else "one person's answers"
    return dataset.settle(*(Column(name, "label", reason) for name in columns))


def _commonest(cells: list[Any]) -> Any:
    counts = Counter(map(repr, cells))  # a list of classes cannot be counted as it is
    return max(cells, key=lambda cell: counts[repr(cell)])
