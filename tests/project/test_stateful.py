"""Any sequence of calls leaves a project as a plain model of it predicts."""

import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from sklearn.dummy import DummyClassifier

from fewlabels import InputError, Project

pytestmark = pytest.mark.filterwarnings("ignore::fewlabels.errors.InputWarning")

PEOPLE = st.sampled_from(["ana", "bo", "cy"])
SKIP = "(skip)"
VERDICTS = st.sampled_from(["a", "b", SKIP])
ROWS = st.integers(0, 4)
SPARE_COLUMNS = ["label_source", "confidence", "row_id"]


def replay(calls):
    """Each row's holder, and what was said of it in order as (person, label, ruling), after these calls."""
    holder, said = {}, {}
    for kind, person, rows in calls:
        for row, word in rows.items():
            if kind == "ask":
                holder[row] = person
            elif kind == "release":
                holder.pop(row, None)
            elif kind == "unskip":
                said[row] = [each for each in said.get(row, []) if each[1] != SKIP]
            else:
                said.setdefault(row, []).append((person, *word))
                holder.pop(row, None)
    return holder, said


def ruling_of(words):
    return next(((person, label) for person, label, ruling in reversed(words) if ruling), (None, None))


def opinions_of(words):
    """The last word of each person, oldest first, where that is a class."""
    plain = [(person, label) for person, label, ruling in words if not ruling]
    return [pair for i, pair in enumerate(plain) if pair[0] not in dict(plain[i + 1 :]) and pair[1] != SKIP]


def possible_labels(words):
    """Which of several answers stands depends on how reliable their people seem."""
    if ruled := ruling_of(words)[1]:
        return {ruled} - {SKIP}
    return {label for _, label in opinions_of(words)}


@pytest.fixture(autouse=True)
def no_second_opinions(monkeypatch):
    """Who gets one depends on that too. test_people.py covers them."""
    monkeypatch.setattr("fewlabels.store.ledger.DOUBTED", 1)
    monkeypatch.setattr("fewlabels.project.second_opinions.UNRELIABLE", 0)


@dataclass
class File:
    """A batch or export on someone's desk."""

    path: Path
    person: str
    is_export: bool
    sent: dict
    """Each row's cell as it went out."""
    keys: dict
    cells: dict = field(default_factory=dict)
    adds: list = field(default_factory=list)
    """The calls that adding it has made."""


class Loop(RuleBasedStateMachine):
    @initialize(on_disk=st.booleans())
    def create(self, on_disk):
        self.scratch = tempfile.TemporaryDirectory()
        self.folder = Path(self.scratch.name)
        path = self.folder / "p" if on_disk else None
        self.project = Project.create(np.eye(8), path, classes=["a", "b"], model=DummyClassifier())
        self.n_rows, self.calls, self.files = 8, [], []

    def teardown(self):
        self.project = None
        if hasattr(self, "scratch"):
            self.scratch.cleanup()

    def record(self, path, person, is_export):
        table = pd.read_csv(path, keep_default_na=False).set_index("row_id")
        sent = table.label.to_dict()
        self.files.append(File(path, person, is_export, sent, table.row_key.to_dict(), dict(sent)))

    @rule(n=st.integers(0, 4), person=PEOPLE)
    def ask(self, n, person):
        holder, said = replay(self.calls)
        free = {row for row in range(self.n_rows) if row not in holder and not said.get(row)}
        path = self.folder / f"{len(self.files)}.csv"
        ids = self.project.ask(n, person, "random", out=path).ids
        assert len(set(ids) & free) == len(ids) == min(n, len(free))
        self.calls.append(("ask", person, dict.fromkeys(ids)))
        if ids:
            self.record(path, person, is_export=False)

    @rule(person=PEOPLE)
    def export(self, person):
        # Two exports with no write between them are the same export, so their copies share what was added.
        self.project.describe_class("a", str(len(self.files)))
        self.project.export(path := self.folder / f"{len(self.files)}.csv")
        self.record(path, person, is_export=True)

    @precondition(lambda self: self.files)
    @rule(data=st.data(), seed=st.integers(0, 9), dropped=st.sets(st.sampled_from(SPARE_COLUMNS)))
    def edit_sort_and_add(self, data, seed, dropped):
        file = data.draw(st.sampled_from(self.files[::-1]))
        file.cells |= data.draw(st.dictionaries(st.sampled_from(list(file.cells)[:3]), VERDICTS, max_size=2))
        table = pd.read_csv(file.path, keep_default_na=False).drop(columns="label")
        rows = table.row_key.map({key: row for row, key in file.keys.items()})
        table = table.assign(label=rows.map(file.cells)).drop(columns=list(dropped), errors="ignore")
        table.sample(frac=1, random_state=seed).to_csv(file.path, index=False)

        labels = self.project.labels()
        adds = [call for call in self.calls if any(call is own for own in file.adds)]
        added = {row: word[0] for _, _, words in adds for row, word in words.items()}
        news = {
            row: (cell, file.is_export)
            for row, cell in file.cells.items()
            if cell != (file.sent | added)[row]
        }
        if any(cell != labels.get(row) and cell != SKIP for row, (cell, _) in news.items()):
            with pytest.raises(InputError, match="not yet added"):
                self.project.export(file.path, overwrite=True)
        by = file.person if file.is_export else None
        stored = [self.project.add(file.path, by, take="changed") for _ in range(2)]
        assert [each.answers + each.skips for each in stored] == [len(news), 0]
        if news:
            file.adds.append(("tell", file.person, news))
            self.calls.append(file.adds[-1])

    @rule(answers=st.dictionaries(ROWS, VERDICTS, max_size=3), person=PEOPLE, ruling=st.booleans())
    def tell_or_settle(self, answers, person, ruling):
        _, said = replay(self.calls)
        news = {}
        for row, label in answers.items():
            words = said.get(row, [])
            if ruling:
                repeats = ruling_of(words) == (person, label)
            else:
                own = {name: last for name, last, ruled in words if not ruled}.get(person)
                repeats = own == label and (label == SKIP or opinions_of(words)[-1][0] == person)
            if not repeats:
                news[row] = label, ruling
        assert (self.project.settle if ruling else self.project.tell)(answers, person) == len(news)
        if news:
            self.calls.append(("tell", person, news))

    @rule(person=PEOPLE)
    def undo(self, person):
        own = [i for i, call in enumerate(self.calls) if call[:2] == ("tell", person)]
        assert sorted(self.project.undo(person)) == (sorted(self.calls.pop(own[-1])[2]) if own else [])

    @rule(person=PEOPLE)
    def release(self, person):
        held = {row for row, name in replay(self.calls)[0].items() if name == person}
        assert set(self.project.release(person)) == held
        self.calls.append(("release", person, dict.fromkeys(held)))

    @rule(row=ROWS)
    def unskip(self, row):
        if self.project.unskip([row]):
            self.calls.append(("unskip", None, {row: None}))

    @precondition(lambda self: self.n_rows < 10)
    @rule()
    def append(self):
        assert self.project.append(np.ones((1, 8))) == [self.n_rows]
        self.n_rows += 1

    @precondition(lambda self: self.project.path)
    @rule()
    def reopen(self):
        self.project = Project.open(self.project.path, DummyClassifier())

    @invariant()
    def agrees(self):
        holder, said = replay(self.calls)
        labels = {row: possible for row, words in said.items() if (possible := possible_labels(words))}
        spoken_of = {row for row, words in said.items() if words}
        status = self.project.status()
        standing = self.project.labels().to_dict()
        assert standing.keys() == labels.keys()
        assert all(label in labels[row] for row, label in standing.items())
        assert (status.rows, status.labelled) == (self.n_rows, len(labels))
        assert (status.pending, status.skipped) == (
            len(holder.keys() - spoken_of),
            len(spoken_of) - len(labels),
        )
        assert {conflict.id for conflict in status.conflicts} == {
            row
            for row, words in said.items()
            if len(set(dict(opinions_of(words)).values())) > 1 and not ruling_of(words)[0]
        }


TestLoop = Loop.TestCase
TestLoop.settings = settings(
    max_examples=25, stateful_step_count=30, derandomize=True, deadline=None, database=None
)
