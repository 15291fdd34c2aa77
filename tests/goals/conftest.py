from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.naive_bayes import GaussianNB

from fewlabels import Project
from fewlabels.cli import main


class Labelling:
    """A project, with a person who knows every answer."""

    def __init__(self, project, truth):
        self.project, self.truth = project, list(truth)

    def answer(self, ids, by="ana"):
        self.project.tell({id_: self.truth[id_] for id_ in ids}, by)

    def step(self, n=30):
        ids = self.project.ask(n, "ana").ids
        self.answer(ids)
        return ids

    def until(self, done, n=30):
        while not done(goal := self.project.status().goal):
            assert self.step(n), goal.text
        return goal

    def finish(self, n=30):
        return self.until(lambda goal: goal.met, n)

    def accuracy(self):
        exported = self.project.export().set_index("row_id").sort_index()
        return np.mean([given == true for given, true in zip(exported["label"], self.truth, strict=True)])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def make_blobs(n=900, shares=(0.5, 0.3, 0.2), gap=3.0, seed=0):
    rng = np.random.default_rng(seed)
    classes = rng.choice(len(shares), n, p=shares)
    points = rng.normal(size=(n, len(shares))) + gap * np.eye(len(shares))[classes]
    return points, ["abc"[each] for each in classes]


@pytest.fixture
def blobs():
    return make_blobs


@pytest.fixture
def labelling():
    """The model is a quick one, unless another is given."""

    def labelling(goal, data=None, truth=None, **options):
        if data is None:
            data, truth = make_blobs()
        return Labelling(Project.create(data, goal=goal, **{"model": GaussianNB()} | options), truth)

    return labelling


@pytest.fixture
def studies():
    """400 abstracts, of which about one in ten is a trial in children."""
    rng = np.random.default_rng(0)
    common = [f"word{i}" for i in range(150)]
    topics = {True: ["children", "trial", "dose", "placebo"], False: ["mice", "survey", "cells", "review"]}
    relevant = rng.random(400) < 0.1
    texts = [" ".join([*rng.choice(common, 8), *rng.choice(topics[bool(each)], 3)]) for each in relevant]
    table = pd.DataFrame({"title": [f"On {text[:20]} and more" for text in texts], "abstract": texts})
    return table, np.where(relevant, "include", "exclude").tolist()


@pytest.fixture
def command():
    def command(*words, code=0):
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return command


@pytest.fixture
def read_report(tmp_path):
    def read_report(project, **options):
        project.report(tmp_path / "report.html", **options)
        return Page(tmp_path / "report.html")

    return read_report
