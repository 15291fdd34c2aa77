"""An answer such as 1.250 is read by the decimal mark of its whole file, or refused."""

import pytest

from fewlabels import InputError, Project
from fewlabels.data import load_dataset


def imported(saved, separator, doses, yields, **options):
    rows = [("dose", "yield"), *zip(doses, yields, strict=True)]
    path = saved("\n".join(separator.join(f'"{cell}"' for cell in row) for row in rows))
    return Project.create(path, regression=True, label_column="yield", **options).labels().tolist()


@pytest.mark.parametrize(
    ("separator", "doses", "yields", "numbers"),
    [
        (";", ["0,5", "1,5", "2"], ["1.250", "987", ""], [1250, 987]),
        ("\t", ["0,5", "1,5", "2"], ["1.250", "1,250", ""], [1250, 1.25]),
        (",", ["0.5", "1.5", "2"], ["1.250", "987", ""], [1.25, 987]),
        (";", ["5", "1", "2"], ["1.250", "9.5", ""], [1.25, 9.5]),
    ],
)
def test_the_other_cells_of_a_file_settle_an_answers_decimal_mark(saved, separator, doses, yields, numbers):
    assert imported(saved, separator, doses, yields) == numbers


@pytest.mark.parametrize(
    ("separator", "doses"), [(";", ["5", "1", "2"]), (";", ["0.5", "1", "2"]), (",", ["0,5", "1", "2"])]
)
def test_an_answer_is_refused_where_its_file_leaves_the_mark_unclear(saved, separator, doses):
    with pytest.raises(InputError, match=r"two ways: write 1250 or 1\.25, or give decimal"):
        imported(saved, separator, doses, ["1.250", "987", ""], label_map={"*": None})
    assert imported(saved, separator, doses, ["1.250", "987", ""], decimal="comma") == [1250, 987]


def test_a_hint_follows_the_decimal_mark_of_its_file(saved):
    dataset = load_dataset(saved("dose;guess\n0,5;1.250\n1,5;987\n"), hint_column="guess")
    assert dataset.hint_cells["guess"]["hint"].tolist() == ["1250", "987"]
