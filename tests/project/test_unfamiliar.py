"""New rows that are unlike those that the model learnt from."""

import warnings

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.stats import binom

from fewlabels import Project, load_model
from fewlabels.cli import main
from fewlabels.errors import InputWarning
from fewlabels.learning.novelty import NoveltyDetector, _evidence, _neighbours
from fewlabels.pool import Pool

CENTRES = np.array([[0, 0, 0], [5, 0, 0], [9, 7, 7]])


def rows_of(classes, seed):
    points = np.random.default_rng(seed).normal(CENTRES[classes], 1)
    return pd.DataFrame(points, columns=["x", "y", "z"])


SEEN = np.arange(400) % 2
MIXED = rows_of(np.r_[[2] * 20, SEEN[:180]], 1)


@pytest.fixture(scope="module")
def project():
    return Project.create(rows_of(SEEN, 0), labels=dict(enumerate(SEEN[:60].tolist())))


def test_rows_of_an_unseen_class_are_marked_and_do_not_look_sure(project):
    with pytest.warns(InputWarning, match="of the 200 are marked as unfamiliar"):
        guesses = project.predict(MIXED)
    assert guesses.unfamiliar[:20].all()
    assert guesses.unfamiliar[20:].mean() < 0.1
    assert guesses.confidence[:20].max() <= 0.5 < 0.9 < guesses.confidence[20:].median()


def test_rows_like_the_pool_bring_no_warning(project):
    with warnings.catch_warnings(action="error"):
        assert project.predict(rows_of(SEEN[:200], 2)).unfamiliar.mean() < 0.08


def test_a_saved_model_marks_the_same_rows_on_the_command_line(project, tmp_path):
    project.model().save(model := tmp_path / "a.model")
    with pytest.warns(InputWarning, match="unfamiliar"):
        pd.testing.assert_frame_equal(load_model(model).predict_frame(MIXED), project.predict(MIXED))
    MIXED.to_csv(new := tmp_path / "new.csv", index=False)
    result = CliRunner().invoke(
        main, ["predict", str(new), "--model", str(model), "-o", str(tmp_path / "o.csv")]
    )
    assert "marked as unfamiliar" in result.output
    assert pd.read_csv(tmp_path / "o.csv").unfamiliar[:20].all()
    assert dict(each[:2] for each in Project.create(tmp_path / "o.csv").columns)["unfamiliar"] == "left out"


def test_a_column_in_another_unit_is_marked_and_named(project):
    with pytest.warns(InputWarning) as caught:
        guesses = project.predict(rows_of(SEEN[:50], 3).assign(y=lambda rows: 100 * (rows.y + 5)))
    assert guesses.unfamiliar.all()
    assert "'y' is typically" in str(caught[0].message)


def test_one_very_large_value_is_marked_and_widens_the_interval():
    table = rows_of(SEEN, 0)
    model = Project.create(table, regression=True, labels=table.x[:60] + table.y[:60]).model()
    guesses = model.predict_frame(table[:2].assign(x=[table.x[0], 1e6]))
    assert guesses.unfamiliar.tolist() == [False, True]
    assert (guesses.high - guesses.low).is_monotonic_increasing


def test_a_part_of_the_pool_that_nobody_labelled_is_unfamiliar(tmp_path):
    project = Project.create(
        rows_of(np.r_[SEEN[:300], [2] * 100], 0), labels=dict(enumerate(SEEN[:60].tolist()))
    )
    assert project.predict(rows_of([2, 2, 0], 4)).unfamiliar.tolist() == [True, True, False]
    project.report(tmp_path / "report.html")
    assert "% of the rows are unlike any that was labelled" in (tmp_path / "report.html").read_text("utf-8")


def test_several_questions_share_one_column():
    answers = {"labels": dict(enumerate(SEEN[:60].tolist()))}
    project = Project.create(rows_of(SEEN, 0), questions={"kind": answers, "size": answers})
    guesses = project.predict(MIXED[:2])
    assert guesses.unfamiliar.all()
    assert guesses[["kind_confidence", "size_confidence"]].max(axis=None) <= 0.5


@pytest.mark.parametrize("draw", ["normal", "poisson"])
def test_sets_like_the_pool_are_seldom_flagged_even_with_ties(draw):
    rng, flagged, marked = np.random.default_rng(0), [], []
    for seed in range(40):
        old, new = (Pool({"vectors": 1.0 * getattr(rng, draw)(1, size=(size, 3))}) for size in (150, 40))
        novelty = NoveltyDetector.fit(old, np.arange(40), seed).judge(new)
        flagged.append(novelty.differs)
        marked.append(novelty.unfamiliar.mean())
    assert sum(flagged) <= 3
    assert np.mean(marked) < 0.06


def test_the_permutation_tests_statistic_equals_a_count_row_by_row():
    rng = np.random.default_rng(0)
    nearest, distances = _neighbours(rng.normal(size=(300, 2)), 24)
    splits = np.column_stack([rng.permutation(300) < 200 for _ in range(3)])
    for is_new, found in zip(splits.T, _evidence(nearest, distances, splits), strict=True):
        # The distances to the five nearest old rows. The furthest neighbour stands in for any that lack.
        rows = zip(nearest, distances, strict=True)
        gaps = np.array([sum([*far[~is_new[near]], *[far[-1]] * 5][:5]) for near, far in rows])
        expected = 0
        for row in np.flatnonzero(is_new):
            tails = [binom.sf(is_new[nearest[row, :k]].sum() - 1, k, 2 / 3) for k in (3, 6, 12, 24)]
            expected += np.log(min(tails)) * np.log(np.mean(gaps >= gaps[row]))
        assert found == pytest.approx(expected, rel=1e-3)


def test_the_frame_says_whether_the_rows_differ(project):
    with pytest.warns(InputWarning, match="unfamiliar"):
        assert project.predict(MIXED).attrs["differs"] is True
    assert project.predict(rows_of(SEEN[:200], 2)).attrs["differs"] is False


def test_many_changed_columns_share_one_warning():
    table = pd.DataFrame(np.random.default_rng(0).normal(5, 1, (60, 30))).add_prefix("x")
    model = Project.create(table, labels=table.x0 > 5).model()
    with pytest.warns(InputWarning) as caught:
        model.predict(table * 10)
    assert len(caught) == 5 and "also changed in 'x3', 'x4'" in str(caught[3].message)
