"""The one parser of labels, through each way in."""

import json

import numpy as np
import pandas as pd
import pytest

from fewlabels import InputError, Project, select, simulate
from fewlabels.answers import REGRESSION
from fewlabels.answers.classes import ClassList

ROWS = np.random.default_rng(0).normal(size=(30, 3))


def read_by_select(labels, **options):
    seen = []

    def spy(context, n):
        known = context.labels
        seen.append({int(at): known.names[i] for at, i in zip(known.positions, known.classes, strict=True)})
        return context.sample(n)

    select(ROWS, labels, 1, spy, **options)
    return seen[0]


@pytest.mark.parametrize(
    ("labels", "classes", "expected"),
    [
        ([True, 1, 0, 1], None, [1, 1, 0, 1]),
        ([1, "1", 1, "01"], None, [1, 1, 1, "01"]),
        (["a", "(skip)", "", " ", "b"], None, {0: "a", 4: "b"}),
        (["Bug", "bug "], ["bug", "fee"], ["bug", "bug"]),
        ([["a"], [], "b"], None, {0: "a", 2: "b"}),
    ],
)
def test_select_and_a_project_read_labels_alike(labels, classes, expected):
    labels = dict(enumerate(labels))
    expected = dict(enumerate(expected)) if isinstance(expected, list) else expected
    in_project = Project.create(ROWS, labels=labels, classes=classes).labels().to_dict()
    assert repr(read_by_select(labels, classes=classes)) == repr(in_project) == repr(expected)


def made(tmp_path, labels, suffix="csv", **options):
    table = pd.DataFrame({"x": np.arange(len(labels)) % 7 / 3, "label": pd.Series(labels, dtype=object)})
    path = tmp_path / f"rows.{suffix}"
    if suffix == "csv":
        table.to_csv(path, index=False)
    else:
        path.write_text("\n".join(map(json.dumps, table.to_dict("records"))), encoding="utf-8")
    return Project.create(path, **options).labels().to_dict()


def test_typed_spellings_of_a_class_are_merged(tmp_path):
    found = made(tmp_path, ["Bug", "bug", "bug ", "1.0", "1", "1", "01"])
    assert list(found.values()) == ["bug", "bug", "bug", "1", "1", "1", "01"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
@pytest.mark.parametrize("known", [[], [0, 1, 1]])
def test_minus_one_on_most_rows_is_asked_about(tmp_path, suffix, known):
    labels = known + [-1] * 9
    with pytest.raises(InputError, match=r"9 of the \d+ rows have the label -1.*label_map \{'-1': None\}"):
        made(tmp_path, labels, suffix)
    assert len(made(tmp_path, labels, suffix, label_map={"-1": None})) == len(known)
    assert len(made(tmp_path, labels, suffix, label_map={"-1": "-1"})) == len(labels)
    assert len(made(tmp_path, labels, suffix, classes=[-1, 0, 1])) == len(labels)


def test_minus_one_is_a_class_where_it_is_rare_or_the_truth_is_known(tmp_path):
    assert made(tmp_path, [-1, 1, 0, None], "jsonl") == {0: -1, 1: 1, 2: 0}
    truth = np.where(ROWS[:, 0] > 0.5, 1, -1)
    assert len(simulate(ROWS, truth, "random", rounds=1, repeats=1).curves) == 1


def test_empty_lists_on_most_rows_are_asked_about(tmp_path):
    labels = [["a"], ["a", "b"], [], [], []]
    with pytest.raises(InputError, match="an empty list"):
        made(tmp_path, labels, "jsonl", multi_label=True)
    assert len(made(tmp_path, labels, "jsonl", multi_label=True, label_map={"(none)": None})) == 2
    assert len(made(tmp_path, labels, "jsonl", multi_label=True, label_map={"(none)": "(none)"})) == 5


def test_a_list_of_one_is_that_class_and_a_longer_one_needs_multi_label(tmp_path):
    assert made(tmp_path, [["a"], [], ["b"]], "jsonl") == {0: "a", 2: "b"}
    assert made(tmp_path, [["a"], [], ["b"]]) == {0: "a", 2: "b"}
    with pytest.raises(InputError, match="multi_label"):
        made(tmp_path, [["a", "b"], ["b"]])


def test_several_classes_in_a_cell(tmp_path):
    labels = ["a | b", "(None)", "", "(SKIP)", "['b', 'a']"]
    assert made(tmp_path, labels, multi_label=True) == {0: ["a", "b"], 1: [], 4: ["a", "b"]}


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("mark", "#;,+")
def test_classes_joined_by_another_mark_are_asked_about(tmp_path, mark, multi_label):
    labels = ["fee", "bug", f"fee{mark}urgent", f"bug{mark}urgent"]
    with pytest.raises(InputError, match="label_separator"):
        made(tmp_path, labels, multi_label=multi_label)
    assert made(tmp_path, labels, multi_label=True, label_separator=mark)[3] == ["bug", "urgent"]
    assert made(tmp_path, labels, label_separator="none")[3] == labels[3]


def test_a_mark_within_a_name_is_no_separator(tmp_path):
    labels = ["C#", "C", "C++", "R&D", "Sci/Tech", "terms, conditions"]
    assert list(made(tmp_path, labels).values()) == labels


def test_measurements_are_not_taken_for_classes(tmp_path):
    values = np.random.default_rng(0).normal(50, 9, 60).round(1).tolist()
    with pytest.raises(InputError, match="regression"):
        made(tmp_path, values)
    assert list(made(tmp_path, values, regression=True).values()) == values
    assert len(set(made(tmp_path, [1.5, 2, 2.5] * 20).values())) == 3


def test_a_misspelt_argument_is_named():
    with pytest.raises(InputError, match="no argument 'label_colum' here: did you mean 'label_column'"):
        Project.create(ROWS, label_colum="x")


def test_na_on_most_rows_is_asked_about_unless_blanks_mark_the_unlabelled(tmp_path):
    labels = ["a", "b", "NA", "NA", "NA", "NA"]
    with pytest.raises(InputError, match="4 of the 6 rows have the label NA"):
        made(tmp_path, labels)
    assert len(made(tmp_path, labels, label_map={"NA": None})) == 2
    assert made(tmp_path, labels, label_map={"NA": "NA"})[2] == "NA"
    assert made(tmp_path, [*labels, ""])[2] == made(tmp_path, labels[:3])[2] == "NA"


def test_scattered_whole_numbers_are_no_classes_but_numbered_classes_are():
    rows = np.random.default_rng(0).normal(size=(77, 2))
    with pytest.raises(InputError, match="regression"):
        Project.create(rows, labels=[at * at for at in range(77)])
    assert len(Project.create(rows, labels=list(range(77))).classes) == 77


@pytest.mark.parametrize(
    ("label", "words"),
    [("10²", "not a number"), (10**400, "too large"), (1e200, "too large")],
    ids=["power", "whole", "float"],
)
def test_a_number_that_cannot_be_stored_as_meant_is_refused(label, words):
    with pytest.raises(InputError, match=words):
        Project.create(ROWS, regression=True).tell({0: label})


@pytest.mark.parametrize(("decimal", "numbers"), [(",", [1250, 2.5]), (".", [1.25, 2500])])
def test_a_stated_decimal_mark_settles_imported_numbers(decimal, numbers):
    answers, _ = REGRESSION.import_labels({0: "1.250", 1: "2,500"}, {}, ClassList(REGRESSION), {}, decimal)
    assert [number for (number,) in answers.values()] == numbers
