"""Reads hints as language models write them: `Billing.`, `"bug"`, `Category: other`, a refusal, a blank."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from fewlabels.answers.classes import Class, ClassList
from fewlabels.answers.classification import SEVERAL
from fewlabels.answers.spelling import JOINER, NONE, folded, is_blank, stemmed
from fewlabels.errors import InputError
from fewlabels.hints.kinds import Names, kind_of

if TYPE_CHECKING:
    from fewlabels.answers import Answer
    from fewlabels.pool import Floats, Ints, Pool
    from fewlabels.pool.rows import Hints

_MOST_SPELLINGS = _REMEMBERED = 5_000
LONGEST_HINT = 4_000
LEAST_SHARE_OF_FURTHER_CLASS = 0.02
MOST_NEW_CLASSES, LONGEST_NEW_CLASS = 500, 60
_WRAPPING = " \t\r\n\"'`*_“”‘’„«»[]{}。"
# Any other words before a colon may be a part of the name, as in "Hardware: printer".
_PREFIX = re.compile(
    r"^.{0,40}?\b(?:answer|category|class|classification|labels?|score)\b.{0,30}?(?:[:：]|\bis\b)", re.I
)
_BREAKS = re.compile(
    r"""([\n:;|"`*(){}\[\]：，。]|</?\w+>|[.!?](?!\w)|,(?!\d)| [-–—] | (?:and|or|is|as|because) """
    r"""|(?<=[\w'"]) ?(?:=>?|->))"""
)
# What follows a class's name may be a verdict on it, as in `bug: no` and `{"bug": true}`.
_VERDICT = re.compile(
    r"""[\s"'*`]*(?:(?P<key>[:：?]|=>?)|->|[-–—(]|is\b)[\s"'*`]*(?P<value>(?:[^\n,;|.)}"*]|\.\d)*)"""
)
_YES = re.compile(r"(yes|y|true|present|1(\.0+)?|0?\.[5-9]\d*|([5-9]\d|100) ?%)(?![\w.])", re.I)
_NO = re.compile(r"(no|n|false|absent|0(\.0+)?)\W*", re.I)
_DOUBT = re.compile(r"(no|not|never|none|false|unlikely)\b|(\w+ )?(not|no|unlikely)\W*$", re.I)
SHORTEST_REASON = 3
"""In words. Fewer after `bug:` are a verdict, and one that is not understood leaves the hint unread."""
_BY_NUMBER = "\ue000"
"""Starts a stored hint that lists class numbers, since its words mean other classes for its source."""
_REFUSAL = re.compile(
    r"\bi(['’]m| am| can| do| apolog)|^sorry\b|\bas an ai\b|^(n/a|nan|null|\?)$"
    r"|\b(cannot|can['’]t|unable to) (be )?(answer|assist|categori|classif|determin|help|label|say|tell)",
    re.I,
)


@dataclass(frozen=True, eq=False)
class HintCells:
    """One source's hints for some rows, as text. Each distinct text is held once, and the first is blank."""

    texts: list[str]
    codes: Ints
    confidence: Floats

    @classmethod
    def of(cls, hints: Any, confidence: Any) -> HintCells:
        """From each row's hint as the user gave it: text, a number, a list of classes, or nothing."""
        hints = hints if isinstance(hints, pd.Series) else pd.Series(hints, dtype=object)
        codes, distinct = pd.factorize(hints.map(_as_text) if hints.dtype == object else hints)
        merged, texts = pd.factorize(np.array(["", *map(_as_text, distinct.tolist())], dtype=object))
        confidence = np.asarray(confidence, np.float32)
        finite = np.where(np.isfinite(confidence), confidence, np.nan)
        return cls(texts.tolist(), merged[codes + 1].astype(np.int32), finite)

    def spread(self, positions: Any, n_rows: int) -> HintCells:
        """These hints at those positions among `n_rows` rows, of which the others have none."""
        codes, confidence = np.zeros(n_rows, np.int32), np.full(n_rows, np.nan, np.float32)
        codes[positions], confidence[positions] = self.codes, self.confidence
        return HintCells(self.texts, codes, confidence)

    def __len__(self) -> int:
        return len(self.codes)

    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.texts))


class HintReader:
    def __init__(self, classes: ClassList, earlier_names: Names | None = None) -> None:
        """`earlier_names` are those that the source knew before classes were edited. They come first."""
        self._classes, self._kind = classes, kind_of(classes.task)
        earlier = {
            name: None if number is None else classes.current(number)
            for name, number in (earlier_names or {}).items()
        }
        taken = set(map(folded, earlier))
        present = {str(name): each.number for each in classes for name in each.former_names}
        present |= {str(each.name): each.number for each in classes}
        self.names: Names = {name: present[name] for name in present if folded(name) not in taken} | earlier
        self.exactly = lru_cache(maxsize=_REMEMBERED)(self._exactly)

    def answer(self, text: str) -> Answer | None:
        """The answer that the text gives, if it gives just one. A mere mention, as in "not spam", is none."""
        if text.startswith(_BY_NUMBER):
            return self._classes.current_answer(_numbers_in(text))
        for whole in (text, _trimmed(text), _bare(text)):
            if (answer := self.exactly(whole)) is not None:
                return answer
        verdicts: dict[bool | None, set[Answer]] = {True: set(), False: set(), None: set()}
        for answer, verdict in self._mentions(text):
            verdicts[verdict].add(answer)
        named, denied = verdicts[True], verdicts[False]
        if verdicts[None] or named & denied:
            return None
        others = {(each.number,) for each in self._classes} - denied if denied else None
        if self._classes.allows_none:
            numbers = {number for answer in named for number in answer}
            return tuple(sorted(numbers)) if named or others == set() else None
        possible = named or others or set()
        return possible.pop() if len(possible) == 1 else None

    def _mentions(self, text: str) -> Iterator[tuple[Answer, bool | None]]:
        """Each answer in the text, and whether it is affirmed, denied or left in doubt."""
        # A name in a list is tried whole first, since it may hold a break, as "art and music" does.
        for part in text.split(JOINER) if self._classes.allows_none else [text]:
            if answer := self.exactly(part):
                yield answer, True
                continue
            end = 0
            for place, piece in enumerate(_BREAKS.split(part)):
                end += len(piece)
                if place % 2 == 0 and (answer := self.exactly(_trimmed(piece))):
                    yield answer, _verdict(part[end:])

    def tied(self, cells: HintCells, meant: HintReader) -> HintCells:
        """The cells, such that this reader finds in them the classes that `meant` does."""
        if meant.names.items() <= self.names.items():
            return cells

        def tie(text: str) -> str:
            answer = meant.answer(text)
            same = answer is None or answer == self.answer(text)
            return text if same else _BY_NUMBER + ",".join(map(str, answer or ()))

        codes, texts = pd.factorize(np.array(list(map(tie, cells.texts)), dtype=object))
        return replace(cells, texts=texts.tolist(), codes=codes[cells.codes])

    def shown(self, cells: HintCells) -> pd.Series:
        """For each row the label that its hint means, or else the hint's own text. Missing for a blank."""
        labels = self._kind.plain_numbers(cells.texts).astype(object)
        for code in np.flatnonzero(pd.isna(labels)):
            answer = self.answer(text := cells.texts[code])
            labels[code] = (self._words(text) or None) if answer is None else self._classes.label(answer)
        as_given = pd.Series(labels[cells.codes], dtype=object)
        inferred = as_given.infer_objects()
        # Beside a blank, pandas would make 1.0 of the class 1.
        return as_given if len(self._classes) and inferred.dtype.kind == "f" else inferred

    def read(self, cells: HintCells, order: Iterable[Class]) -> Hints:
        """`order` lists the classes as the model's columns do."""
        from fewlabels.pool.rows import Hints

        columns = {each.number: column for column, each in enumerate(order)}
        task, numbers = self._classes.task, self._kind.plain_numbers(cells.texts)
        is_plain = ~np.isnan(numbers)
        # Texts that mean the same share a code. The blank stays first, and plain numbers come last.
        meanings: dict[Answer | str, int] = {}
        codes = np.empty(len(numbers), np.int32)
        for code in np.flatnonzero(~is_plain).tolist():
            answer = self.answer(text := cells.texts[code])
            usable = answer is not None and columns.keys() >= set(task.classes_in(answer))
            meaning = answer if answer is not None and usable else folded(_bare(self._words(text)))
            codes[code] = meanings.setdefault(meaning, len(meanings))
        codes[is_plain] = len(meanings) + np.arange(np.count_nonzero(is_plain))

        readable = np.ones(len(meanings) + np.count_nonzero(is_plain), bool)
        readable[: len(meanings)] = [isinstance(meaning, tuple) for meaning in meanings]
        found = task.targets([meaning for meaning in meanings if isinstance(meaning, tuple)], columns)
        targets, texts = (
            np.zeros((len(readable), found.shape[1]), found.dtype),
            np.full(len(readable), "", object),
        )
        targets[np.flatnonzero(readable)[: len(found)]] = found
        targets[len(meanings) :] = numbers[is_plain, None]
        texts[~readable] = [meaning for meaning in meanings if isinstance(meaning, str)]
        return Hints(codes[cells.codes], cells.confidence, readable, targets, texts)

    def _words(self, text: str) -> str:
        if not text.startswith(_BY_NUMBER):
            return text
        return JOINER.join(str(self._classes[number].name) for number in _numbers_in(text))

    @cached_property
    def _parse(self) -> Callable[[str], Answer | None]:
        return self._kind.parser(self._classes, self.names)

    def _exactly(self, text: str) -> Answer | None:
        with suppress(InputError):
            return self._parse(text)
        return None


def with_hints(
    pool: Pool,
    frames: Mapping[str, pd.DataFrame],
    classes: ClassList,
    order: Iterable[Class],
    names: Mapping[str, Names] | None = None,
) -> Pool:
    """The pool with `Dataset.hint_cells`, read with each source's `names`.

    `order` lists the classes as the model's columns do.
    """
    order, hints = list(order), {}
    for source, frame in frames.items():
        cells = HintCells.of(frame["hint"], frame["confidence"]).spread(frame.index, len(pool))
        hints[source] = HintReader(classes, (names or {}).get(source)).read(cells, order)
    return pool.with_hints(hints)


def start_classes(hints: pd.Series, classes: ClassList, *, again: bool = False) -> list[str]:
    """Where no class was declared, the short hints that recur start classes. Returns a note on that.

    If there are classes already and no hint names one, the hints have words of their own, and start none.
    `again` says that the classes were started by earlier hints from the same source.
    """
    declared = any(each.declared for each in classes) and not again
    if not kind_of(classes.task).start_classes or classes.retired or declared:
        return []
    cells, reader = HintCells.of(hints, []), HintReader(classes)
    counts = cells.counts()
    common = {cells.texts[code]: int(counts[code]) for code in np.argsort(-counts)[:_MOST_SPELLINGS] if code}
    unknown = {text: count for text, count in common.items() if reader.answer(text) is None}
    if len(classes) and not again and len(unknown) == len(common):
        return []
    spellings: dict[str, Counter[str]] = {}
    for text, count in common.items():
        for name in _names_in(text, classes):
            spellings.setdefault(stemmed(name), Counter())[name] += count
    total = sum(common.values())
    least = max(1 + (total > 2 * len(spellings)), LEAST_SHARE_OF_FURTHER_CLASS * total * bool(len(classes)))
    names = {each.most_common(1)[0][0]: each.total() for each in spellings.values() if each.total() >= least}
    added, typed = [], _typed_names(hints)
    # The shortest come first. Then a rare "bug, I think" names a class, and a common "bug or typo" is one.
    for name in sorted(names, key=len) if len(names) <= MOST_NEW_CLASSES else ():
        reader = HintReader(classes)
        is_common = names[name] >= LEAST_SHARE_OF_FURTHER_CLASS * total and ":" not in name
        if (reader.exactly if is_common else reader.answer)(name) is None:
            with suppress(InputError):
                added.append(classes.add(typed.get(name, name), declared=False))
    added.sort(key=Class.place)
    for each in added:  # or it would stay hidden until an answer named it
        classes.add(each.name)
    listed = ", ".join(str(each.name) for each in added[:10]) + (", …" if len(added) > 10 else "")
    return [f"No classes were declared, so these were taken from the hints: {listed}."] * bool(added)


def unread_note(source: str, cells: HintCells, reader: HintReader) -> list[str]:
    """Names the commonest hints that are no answer, in case they were meant as one."""
    counts = cells.counts()
    common = (code for code in np.argsort(-counts, kind="stable")[:_MOST_SPELLINGS] if code and counts[code])
    unread = list(islice((code for code in common if reader.answer(cells.texts[code]) is None), 3))
    listed = ", ".join(f"{cells.texts[code][:40]!r} ({counts[code]:,})" for code in unread)
    note = (
        f"Some hints from {source} name no label, such as {listed}. The model learns what they mean from "
        "your answers."
    )
    return [note] * bool(unread)


def _typed_names(hints: pd.Series) -> dict[str, Any]:
    """Hints that came as numbers or as True and False start classes of that type. Gaps make 1 into 1.0."""
    given = hints.dropna().head(100_000).explode().dropna().tolist()
    plain = {each for each in given if isinstance(each, int | float)}
    return {str(each): int(each) if isinstance(each, float) and each.is_integer() else each for each in plain}


def _names_in(text: str, classes: ClassList) -> Iterator[str]:
    if not _REFUSAL.search(text):
        pieces = re.split("[|,;]", _bare(text)) if classes.allows_none else [_bare(text)]
        yield from (name for name in map(_trimmed, pieces) if 0 < len(name) <= LONGEST_NEW_CLASS)


def _as_text(hint: Any) -> str:
    if isinstance(hint, SEVERAL):
        return JOINER.join(sorted(map(_as_text, hint))) or NONE
    text = "" if is_blank(hint) else str(hint).strip().lstrip(_BY_NUMBER)[:LONGEST_HINT]
    return text if text.isascii() else text.encode(errors="replace").decode()


def _verdict(after_name: str) -> bool | None:
    if not (match := _VERDICT.match(after_name)) or not (value := match["value"].strip(" '")):
        return True
    if _NO.fullmatch(value):
        return False
    if _DOUBT.match(value):
        return None
    return True if _YES.match(value) or not match["key"] or len(value.split()) >= SHORTEST_REASON else None


def _numbers_in(text: str) -> Answer:
    return tuple(map(int, re.findall(r"\d+", text)))


def _trimmed(text: str) -> str:
    return text.lstrip(_WRAPPING).rstrip(_WRAPPING + ".!,")


def _bare(text: str) -> str:
    return _trimmed(_PREFIX.sub("", text, count=1)) or text
