"""Hints as language models write them."""

import numpy as np
import pandas as pd
import pytest

from fewlabels.answers import task_for
from fewlabels.answers.classes import ClassList
from fewlabels.hints.reading import HintCells, HintReader, start_classes

NAMES = ["billing", "bug", "other", "card_arrival", "C++ (general)", "not spam", "1"]


def shown(hints, names=NAMES, multi_label=False, regression=False):
    classes = ClassList.declared(task_for(multi_label, regression), None if regression else names)
    return HintReader(classes).shown(HintCells.of(hints, np.zeros(len(hints)))).tolist()


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Billing.", "billing"),
        ('"bug"', "bug"),
        ("Category: other", "other"),
        ("**Label:** BUG\n\nThe app crashes.", "bug"),
        ('```json\n{"label": "bug"}\n```', "bug"),
        ("The category is billing.", "billing"),
        ("bug - it crashes", "bug"),
        ("['bug']", "bug"),
        ("Topic: <b>bug</b>", "bug"),
        ("others", "other"),
        ("Card arrival", "card_arrival"),
        ("Answer: C++ (general).", "C++ (general)"),
        ("Not spam!", "not spam"),
        (1.0, "1"),
    ],
)
def test_a_hint_names_its_class(text, label):
    assert shown([text]) == [label]


@pytest.mark.parametrize(
    "text",
    [
        "I'm sorry, I can't help with that.",
        "not a bug",
        "This is not billing",
        "bug or billing",
        "HW-17",
        "1.5",
    ],
)
def test_anything_else_stays_text(text):
    assert shown([text]) == [text]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("Relevant: no", "irrelevant"),
        ('{"relevant": false}', "irrelevant"),
        ({"relevant": False}, "irrelevant"),
        ("**Relevant?** No.", "irrelevant"),
        ("relevant = 0", "irrelevant"),
        ("Relevant: no, it is about mice", "irrelevant"),
        ("Relevant: yes", "relevant"),
        ('{"relevant": true, "why": "a trial"}', "relevant"),
        ("Relevant: it reports a trial", "relevant"),
        ("relevant (0.4)", "relevant"),
        ("Relevant: nein", None),
        ("Relevant: 0.1", None),
        ("Relevant: probably not", None),
        ("Relevant: not in any way", None),
    ],
)
def test_a_verdict_after_a_class_is_obeyed(text, label):
    assert shown([text], ["relevant", "irrelevant"]) == [label or text]


def test_verdicts_on_several_classes():
    hints = ["bug: yes, billing: no", '{"billing": false, "bug": true}', "bug: no\nbilling: no", "bug: no"]
    assert shown(hints, ["billing", "bug"], multi_label=True) == [["bug"], ["bug"], [], "bug: no"]
    assert shown(hints) == ["bug", "bug", *hints[2:]]


def test_blanks_are_no_hints():
    assert pd.isna(shown(["", " ", None, float("nan"), pd.NA])).all()


def test_several_classes():
    hints = [
        "bug|billing",
        "Labels: bug, Billing.",
        ["bug", "billing"],
        '["bug","billing"]',
        [],
        "(none)",
        "None",
        "[]",
    ]
    assert shown(hints, multi_label=True) == [["billing", "bug"]] * 4 + [[]] * 4


def test_a_list_keeps_names_that_hold_punctuation():
    hints = [["art and music", "bug"], ["C++ (general)", "bug"], "art and bug"]
    names = ["art", "art and music", "C++ (general)", "bug"]
    assert shown(hints, names, multi_label=True) == [*hints[:2], ["art", "bug"]]


def test_numbers():
    hints = [0.1 + 0.2, "3,5", "Score: -2.", "12%", 1e-7, "4 or 5", "inf", "high"]
    assert shown(hints, regression=True) == [0.1 + 0.2, 3.5, -2, 12, 1e-7, "4 or 5", "inf", "high"]


@pytest.mark.parametrize(
    ("hints", "names"),
    [
        (
            ["bug", "bug", "Bug.", "Category: billing", "billing", "I cannot say.", "N/A"] * 3 + ["bgu"],
            ["billing", "bug"],
        ),
        (["none", "mild", "severe"] * 3, ["mild", "none", "severe"]),
        (
            ["<=50K", ">50K", "NA", "cannot login", "Unable to classify"] * 3,
            ["<=50K", ">50K", "NA", "cannot login"],
        ),
        (["HW: fan", "SW: fan", "art", "art and music"] * 3, ["HW: fan", "SW: fan", "art", "art and music"]),
        ([0.0, 1.0, None] * 3, [0, 1]),
    ],
)
def test_hints_start_classes_where_none_are_declared(hints, names):
    classes = ClassList(task_for(False, False))
    assert start_classes(pd.Series(hints), classes)
    assert sorted((each.name for each in classes), key=str) == names
    assert {type(each.name) for each in classes} == {type(names[0])}


def test_an_old_system_starts_no_classes_beside_answers():
    classes = ClassList(task_for(False, False))
    classes.parse("bug")
    assert not start_classes(pd.Series(["HW", "SW"] * 5), classes)
    assert len(classes) == 1
