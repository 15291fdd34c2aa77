"""Bibliographic records. RIS, BibTeX, EndNote, Web of Science and PubMed files are read; RIS is written."""

import logging
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from fewlabels.data.files import limits
from fewlabels.data.files.cells import as_text
from fewlabels.data.files.names import match_name
from fewlabels.data.files.own_columns import OWN_COLUMNS, RIS_RECORD, is_own
from fewlabels.errors import InputError

Record: TypeAlias = list[tuple[str, str]]
"""RIS tags and their values, in order."""

SUFFIXES = (".ris", ".ciw", ".nbib", ".bib", ".bibtex", ".enw")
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
_DOI_TAGS = ("DO", "L3", "DI", "M3", "UR")
# What Zotero, Scopus, PubMed, Covidence and others call the columns that RIS has a tag for.
_TABLE_NAMES = {
    "TI": ("title", "article title", "document title", "primary title"),
    "AB": ("abstract", "abstract note"),
    "AU": ("authors", "author"),
    "PY": ("year", "publication year", "published year"),
    "T2": ("journal", "publication title", "source title", "journal/book"),
    "KW": ("keywords", "author keywords", "manual tags"),
    "DO": ("doi",),
    "VL": ("volume",),
    "IS": ("issue",),
    "SP": ("pages",),
    "SN": ("issn",),
    "UR": ("url", "link"),
}


def _tags(pairs: str) -> dict[str, str]:
    return dict(pair.split(":") for pair in pairs.split())


# Each format's own names, and what RIS calls them.
_WOS_TAGS = _tags(
    "TI:TI AB:AB AU:AU PY:PY VL:VL IS:IS EP:EP SN:SN LA:LA "
    "SO:T2 DE:KW ID:KW DI:DO BP:SP UT:AN PU:PB C1:AD DT:M3"
)
_WOS_TYPES = _tags("J:JOUR B:BOOK S:SER C:CONF P:PAT")
_PUBMED_TAGS = _tags("TI:TI AB:AB AU:AU LA:LA AD:AD PMID:AN BTI:BT DP:PY JT:T2 MH:KW OT:KW VI:VL IP:IS PG:SP")
_ENDNOTE_TAGS = _tags("T:TI X:AB A:AU D:PY J:T2 B:T2 K:KW R:DO V:VL N:IS P:SP U:UR @:SN I:PB M:AN G:LA Z:N1")
_ENDNOTE_TYPES = _tags("journal:JOUR book:BOOK conference:CONF thesis:THES report:RPRT")
_BIBTEX_TAGS = _tags(
    "title:TI abstract:AB author:AU year:PY date:DA journal:T2 journaltitle:T2 booktitle:T2 keywords:KW "
    "author_keywords:KW doi:DO volume:VL number:IS pages:SP url:UR issn:SN isbn:SN publisher:PB note:N1"
)
_BIBTEX_TYPES = _tags("article:JOUR book:BOOK incollection:CHAP inproceedings:CONF phdthesis:THES")

_SNIFFED_BYTES = 20_000
_RIS_START = re.compile(r"(?m)^ *TY {1,2}-")
_WOS_START = re.compile(r"(?m)^PT [A-Z]\s*$")
_PUBMED_START = re.compile(r"(?m)^PMID- ")
_ENDNOTE_START = re.compile(r"(?m)^%0 ")
_BIBTEX_START = re.compile(r"(?m)^ *@\w+ ?\{")
_BIBTEX_KEY = re.compile(r"(?im)^ *@(?!string|comment|preamble)(\w+) ?\{[^,\n]{0,500},")
# RIS puts two spaces before a tag's dash. So a wrapped line such as `HF - heart failure` is no field.
_RIS_FIELD = re.compile(r"(?m)^ *([A-Z][A-Z0-9])(?:  -|(?<=ER) -(?= *$))")
_SQUEEZED_RIS_FIELD = re.compile(
    r"(?m)^ *(?=..  -|TY|ER|TI|AB|AU|AD|AN|PY|PB|DA|DB|DO|KW|J[AFO]|VL|IS|[SE]P|SN|ST|UR|ID|LA|CY|[A-Z]\d)"
    r"([A-Z][A-Z0-9]) {1,2}-"
)
_WOS_FIELD = re.compile(r"(?m)^([A-Z][A-Z0-9])(?= |$)")
_PUBMED_FIELD = re.compile(r"(?m)^(?=.{4}- )([A-Z]{2,4}) *-")
_ENDNOTE_FIELD = re.compile(r"(?m)^%(\S) ")
_BIBTEX_FIELD = re.compile(r"\b\w+ *= *[{\"\d]")
_UNREAD_FORMATS = {
    "Cochrane Library text": r"^Record #\d+ of \d+",
    "RefWorks text": r"^RT [A-Z]\w+.*\n(?:SR|ID|A1|T1) ",
    "Ovid text": r"^<1>$",
    "Scopus text": r"\AScopus\nEXPORT DATE",
    "Embase text": r"^RECORD 1\n+TITLE",
    "PubMed's summary or abstract text": r"\A\s*1[.:] [\s\S]*PMID: ?\d+",
    "a tagged text format": r"(?:^(?:TI|(?i:title)) ?:[^\n]*\n(?:.*\n){0,12}?"
    r"(?:A[BU]|(?i:abstract|authors?)) ?:(?:.*\n){1,60}?){2}",
}
_DOI = re.compile(r"10\.\d{4,9}/\S+")
_OUR_NOTE = re.compile(r"(?:<p>)?fewlabels (\w+): (.*?)(?:</p>)?")
_OUR_KEYWORDS = ("fewlabels: ", "fewlabels guess: ")
_ASREVIEW_NOTE = re.compile(r"ASReview_(relevant|irrelevant)")


def holds_references(content: bytes) -> bool:
    """By content, because databases often save these formats as .txt."""
    head = _plain(content[:_SNIFFED_BYTES].decode(errors="ignore"))
    kinds = (
        *((_RIS_START, _SQUEEZED_RIS_FIELD), (_WOS_START, _WOS_FIELD), (_PUBMED_START, _PUBMED_FIELD)),
        *((_ENDNOTE_START, _ENDNOTE_FIELD), (_BIBTEX_START, _BIBTEX_FIELD)),
    )
    # A table may hold records in its cells, but they then do not start the first lines of the file.
    return any(
        (found := start.search(head)) and '"' not in head[: found.start()] and len(field.findall(head)) > 2
        for start, field in kinds
    )


def refuse_other_formats(content: bytes, source: str) -> None:
    """Read as text, such a file would give a row for each of its lines."""
    head = _plain(content[:_SNIFFED_BYTES].decode(errors="ignore"))
    for name, start in _UNREAD_FORMATS.items():
        if (found := re.search(start, head, re.MULTILINE)) and '"' not in head[: found.start()]:
            raise InputError(f"{source} holds references as {name}, which is not read: export them as RIS")


def read_references(texts: Mapping[str, str], source: str) -> pd.DataFrame:
    """A row for each record in the texts of one or more files, given by their names."""
    return _as_table(
        [record for name, text in texts.items() for record in _records(_plain(text), name)], source
    )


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
        table: Rows that were read from references, or any that have a title. Of these, a column for which
            RIS has no tag becomes a note.
        path: The file to write.
    """
    names = list(table.columns)
    own = {name: found for name in (RIS_RECORD, *OWN_COLUMNS) if (found := match_name(name, names))}
    tags = {}
    for tag, spellings in _TABLE_NAMES.items():
        if found := next(filter(None, (match_name(each, names) for each in spellings)), None):
            tags[found] = tag
    if RIS_RECORD not in own and "TI" not in tags.values():
        raise InputError("these rows have no title, so they are not references: write CSV or xlsx instead")
    others = [name for name in names if name not in (*own.values(), *tags) and not is_own(name, names)]
    with path.open("w", encoding="utf-8", newline="\r\n") as file:
        for cells in zip(*(as_text(table[name]).to_pylist() for name in names), strict=True):
            row = dict(zip(names, cells, strict=True))
            ours = {name: row[found] for name, found in own.items() if row[found]}
            record = next(_records(ours.pop(RIS_RECORD, ""), path.name), None) or [
                ("TY", "JOUR"),
                *_separated((tag, row[name]) for name, tag in tags.items()),
                *(("N1", f"{name}: {row[name]}") for name in others if row[name]),
            ]
            if "label" in ours:
                record.append(("KW", _OUR_KEYWORDS[ours.get("label_source") == "model"] + ours["label"]))
            record += [("N1", f"fewlabels {name}: {value}") for name, value in ours.items()]
            file.write(_as_ris(record) + "\n\n")


def _as_ris(record: Record) -> str:
    """A line break in a value could start a field or a record of its own, so it becomes a space."""
    return "".join(f"{tag}  - {' '.join(value.split())}\n" for tag, value in record) + "ER  - "


def _plain(text: str) -> str:
    """Without the line ends, spaces and dashes that a word processor or a web page leaves around tags."""
    text = re.sub(r"\r\n?", "\n", text).replace("\xa0", " ").replace("\ufeff", "")
    return re.sub(r"(?m)^([A-Z0-9 ]{4})[–—]", r"\1-", text)


def _records(text: str, source: str) -> Iterator[Record]:
    """A record runs to the start of the next, so one without its closing tag is neither lost nor merged."""
    if _RIS_START.search(text):
        field = _SQUEEZED_RIS_FIELD if re.search(r"(?m)^ *TY -", text) else _RIS_FIELD
        for fields in _tagged(text, field, "TY"):
            yield [(tag, line) for tag, value in fields for line in _lines_of(tag, value)]
    elif _PUBMED_START.search(text):
        for fields in _tagged(text, _PUBMED_FIELD, "PMID"):
            dois = [("DO", value[:-5].strip()) for _, value in fields if value.endswith("[doi]")]
            known = [(_PUBMED_TAGS[tag], value) for tag, value in fields if tag in _PUBMED_TAGS]
            yield [("TY", "JOUR"), *known, *dois[:1]]
    elif _ENDNOTE_START.search(text):
        for (_, kind), *fields in _tagged(text, _ENDNOTE_FIELD, "0"):
            known = [(_ENDNOTE_TAGS[tag], value) for tag, value in fields if tag in _ENDNOTE_TAGS]
            lines = [(tag, line) for tag, value in known for line in _lines_of(tag, value)]
            yield [("TY", _ENDNOTE_TYPES.get(kind.lower().partition(" ")[0], "GEN")), *_separated(lines)]
    elif _BIBTEX_START.search(text):
        yield from _from_bibtex(text, source)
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


def _from_bibtex(text: str, source: str) -> Iterator[Record]:
    import bibtexparser

    logging.getLogger("bibtexparser").setLevel(logging.ERROR)
    # Databases repeat keys, and the parser would set such entries aside.
    library = bibtexparser.parse_string(_BIBTEX_KEY.sub(lambda at: f"@{at[1]}{{{at.start()},", text))
    for failed in library.failed_blocks:
        line = (failed.start_line or 0) + 1
        raise InputError(
            f"the entry at line {line} of {source} is not valid BibTeX: mend it, or export as RIS"
        )
    for entry in library.entries:
        values = {field.key.lower(): str(field.value) for field in entry.fields}
        values["author"] = re.sub(r"\s+and\s+", ";", values.get("author", ""))
        known = ((_BIBTEX_TAGS[name], value) for name, value in values.items() if name in _BIBTEX_TAGS)
        fields = ((tag, value if tag in _DOI_TAGS else _without_latex(value)) for tag, value in known)
        yield [("TY", _BIBTEX_TYPES.get(entry.entry_type.lower(), "GEN")), *_separated(fields)]


def _without_latex(value: str) -> str:
    from pylatexenc.latex2text import LatexNodes2Text

    if "\\" not in value:
        return value.replace("{", "").replace("}", "")
    # Databases leave these marks bare, and in LaTeX a % would hide the rest of the abstract.
    return LatexNodes2Text().latex_to_text(re.sub(r"(?<!\\)([%&#])", r"\\\1", value))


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
    dois = (_DOI.search(value) for tag in _DOI_TAGS for value in values.get(tag, ()))
    row["doi"] = row["doi"] or next((doi[0] for doi in dois if doi), "")
    return row | {RIS_RECORD: _as_ris(kept)} | labels
