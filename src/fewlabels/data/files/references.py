"""Bibliographic records. RIS, Web of Science and PubMed files are read, and RIS is written."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fewlabels.data.files import limits
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import match_name
from fewlabels.data.files.own_columns import OWN_COLUMNS, RIS_RECORD
from fewlabels.errors import InputError

Record: TypeAlias = list[tuple[str, str]]
"""RIS tags and their values, in order."""

SUFFIXES = (".ris", ".ciw", ".nbib")
TEXT_COLUMNS = ("title", "abstract")
DETAIL_COLUMNS = ("authors", "year", "journal", "keywords", "doi")

# The first of a column's tags that a record has is read, and the first of all is written.
_COLUMN_TAGS = {
    "title": ("TI", "T1", "CT", "BT", "ST"),
    "abstract": ("AB", "N2"),
    "authors": ("AU", "A1"),
    "year": ("PY", "Y1", "DA"),
    "journal": ("T2", "JF", "JO", "JA", "J2"),
    "keywords": ("KW",),
    "doi": ("DO",),
}
_REPEATED_TAGS = ("AU", "A1", "KW")
_WOS_TAGS = {
    **{tag: tag for tag in ("TI", "AB", "AU", "PY", "VL", "IS", "EP", "SN", "LA")},
    **{
        "SO": "T2",
        "DE": "KW",
        "ID": "KW",
        "DI": "DO",
        "BP": "SP",
        "UT": "AN",
        "PU": "PB",
        "C1": "AD",
        "DT": "M3",
    },
}
_WOS_TYPES = {"J": "JOUR", "B": "BOOK", "S": "SER", "C": "CONF", "P": "PAT"}
_PUBMED_TAGS = {
    **{tag: tag for tag in ("TI", "AB", "AU", "LA", "AD")},
    **{
        "PMID": "AN",
        "BTI": "BT",
        "DP": "PY",
        "JT": "T2",
        "MH": "KW",
        "OT": "KW",
        "VI": "VL",
        "IP": "IS",
        "PG": "SP",
    },
}

_SNIFFED_BYTES = 5000
_RIS_START = re.compile(r"(?m)^ *TY {1,2}-")
_WOS_START = re.compile(r"(?m)^PT [A-Z]\s*$")
_PUBMED_START = re.compile(r"(?m)^PMID- ")
_RIS_FIELD = re.compile(r"(?m)^ *([A-Z][A-Z0-9])(?:  -| -(?= |$))")
_WOS_FIELD = re.compile(r"(?m)^([A-Z][A-Z0-9])(?= |$)")
_PUBMED_FIELD = re.compile(r"(?m)^(?=.{4}- )([A-Z]{2,4}) *-")
_OUR_NOTE = re.compile(r"(?:<p>)?fewlabels (\w+): (.*?)(?:</p>)?")
_OUR_KEYWORDS = ("fewlabels: ", "fewlabels guess: ")
_ASREVIEW_NOTE = re.compile(r"ASReview_(relevant|irrelevant)")


def holds_references(content: bytes) -> bool:
    """By content, because databases often save these formats as .txt."""
    head = _plain(content[:_SNIFFED_BYTES].decode(errors="ignore"))
    kinds = ((_RIS_START, _RIS_FIELD), (_WOS_START, _WOS_FIELD), (_PUBMED_START, _PUBMED_FIELD))
    # A table may hold records in its cells, but they then do not start the first lines of the file.
    return any(
        (found := start.search(head)) and '"' not in head[: found.start()] and len(field.findall(head)) > 2
        for start, field in kinds
    )


def read_references(texts: Iterable[str], source: str) -> pd.DataFrame:
    """A row for each record in the texts of one or more files."""
    return _as_table([record for text in texts for record in _records(_plain(text))], source)


def is_web_of_science_table(table: pd.DataFrame) -> bool:
    return {"PT", "AU", "TI", "SO"} <= set(table.columns)


def from_web_of_science_table(table: pd.DataFrame, source: str) -> pd.DataFrame:
    """The tab-delimited export. Columns that someone has added to it are kept."""
    tags = [name for name in table.columns if _WOS_FIELD.fullmatch(name)]
    rows = table[tags].itertuples(index=False, name=None)
    references = _as_table([_from_web_of_science(zip(tags, row, strict=True)) for row in rows], source)
    return references.assign(**{name: table[name] for name in table.columns if name not in tags})


def write_ris(table: pd.DataFrame, path: Path) -> None:
    """Write each row as a record, with its label as a keyword and fewlabels' own columns as notes.

    Args:
        table: Rows that were read from references, or that have a `title` column.
        path: The file to write.
    """
    names = {name: match_name(name, table.columns) for name in (RIS_RECORD, *_COLUMN_TAGS, *OWN_COLUMNS)}
    columns = {name: as_text(table[found]).to_pylist() for name, found in names.items() if found}
    if not {RIS_RECORD, "title"} & columns.keys():
        raise InputError("these rows have no title, so they are not references: write CSV or xlsx instead")
    with path.open("w", encoding="utf-8", newline="\r\n") as file:
        for cells in zip(*columns.values(), strict=True):
            file.write(_as_ris(_record_of(dict(zip(columns, cells, strict=True)))) + "\n\n")


def _record_of(row: Mapping[str, str]) -> Record:
    record = next(_records(row.get(RIS_RECORD, "")), None)
    if record is None:
        record = [
            ("TY", "JOUR"),
            *_separated((tags[0], row.get(name, "")) for name, tags in _COLUMN_TAGS.items()),
        ]
    if row.get("label"):
        record.append(("KW", _OUR_KEYWORDS[row.get("label_source") == "model"] + row["label"]))
    return record + [("N1", f"fewlabels {name}: {row[name]}") for name in OWN_COLUMNS if row.get(name)]


def _as_ris(record: Record) -> str:
    """A line break in a value could start a field or a record of its own, so it becomes a space."""
    return "".join(f"{tag}  - {' '.join(value.split())}\n" for tag, value in record) + "ER  - "


def _plain(text: str) -> str:
    """Without the line ends, spaces and dashes that a word processor or a web page leaves around tags."""
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\ufeff", "")
    return re.sub(r"(?m)^([A-Z0-9 ]{4})[–—]", r"\1-", text)


def _records(text: str) -> Iterator[Record]:
    """A record runs to the start of the next, so one without its closing tag is neither lost nor merged."""
    if _RIS_START.search(text):
        for fields in _tagged(text, _RIS_FIELD, "TY"):
            yield [(tag, line) for tag, value in fields for line in _lines_of(tag, value)]
    elif _PUBMED_START.search(text):
        for fields in _tagged(text, _PUBMED_FIELD, "PMID"):
            dois = [("DO", value[:-5].strip()) for _, value in fields if value.endswith("[doi]")]
            known = [(_PUBMED_TAGS[tag], value) for tag, value in fields if tag in _PUBMED_TAGS]
            yield [("TY", "JOUR"), *known, *dois[:1]]
    else:
        yield from map(_from_web_of_science, _tagged(text, _WOS_FIELD, "PT"))


def _tagged(text: str, field: re.Pattern[str], first_tag: str) -> list[Record]:
    pieces = field.split(text)
    records: list[Record] = []
    early: Record = []  # fields that stand before their record's first tag
    current = early
    for tag, value in zip(pieces[1::2], map(str.strip, pieces[2::2]), strict=True):
        if tag == first_tag:
            records.append(current := [(tag, value), *early])
            early = []
        elif tag in ("ER", "EF"):
            if current is early and early and tag == "ER":  # a record that names no type
                records.append([(first_tag, "GEN"), *early])
                early = []
            current = early
        elif value:
            current.append((tag, value))
    return records


def _lines_of(tag: str, value: str) -> list[str]:
    """Below a tag such as KW each line is another value. Below any other, the lines continue one value."""
    return [line.strip() for line in value.split("\n") if line.strip()] if tag in _REPEATED_TAGS else [value]


def _from_web_of_science(fields: Iterable[tuple[str, str]]) -> Record:
    values = dict(fields)
    values["AU"] = values.get("AU", "").replace("\n", ";")
    known = ((_WOS_TAGS[tag], value) for tag, value in values.items() if tag in _WOS_TAGS)
    return [("TY", _WOS_TYPES.get(values["PT"], "GEN")), *_separated(known)]


def _separated(fields: Iterable[tuple[str, str]]) -> Record:
    """With a field for each of the authors or keywords that a value joins by semicolons."""
    parts = ((tag, value.split(";") if tag in _REPEATED_TAGS else [value]) for tag, value in fields)
    return [(tag, value.strip()) for tag, values in parts for value in values if value.strip()]


def _as_table(records: list[Record], source: str) -> pd.DataFrame:
    if not records:
        raise InputError(f"{source} holds no references: export them again, as RIS")
    table = pd.DataFrame(map(_as_row, records), dtype=object).fillna("").astype(str)
    limits.COLUMNS.check(table.shape[1], source)
    return table


def _as_row(record: Record) -> dict[str, str]:
    values: dict[str, list[str]] = {}
    kept, labels = [], {}
    for tag, typed in record:
        value = " ".join(typed.split())
        if tag == "N1" and (note := _OUR_NOTE.fullmatch(value)) and note[1] in OWN_COLUMNS:
            labels[note[1]] = note[2]
        elif not (tag == "KW" and value.startswith(_OUR_KEYWORDS)):
            kept.append((tag, value))
            values.setdefault(tag, []).append(value)
            if tag == "N1" and (decision := _ASREVIEW_NOTE.search(value)):
                labels["asreview_label"] = decision[1]
    row = {
        name: next(
            (("; " if tag in _REPEATED_TAGS else " ").join(values[tag]) for tag in tags if tag in values), ""
        )
        for name, tags in _COLUMN_TAGS.items()
    }
    row["year"] = "".join(re.findall(r"\d{4}", row["year"])[:1])
    return row | {RIS_RECORD: _as_ris(kept)} | labels
