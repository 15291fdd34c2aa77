"""New rows are read as the first were, or refused by the name of the column that has changed."""

import json

import numpy as np
import pandas as pd
import pytest

from fewlabels import InputError, Project
from fewlabels.data import Schema, load_dataset
from fewlabels.data.files import AmbiguousInput
from fewlabels.features.table import encode, fit_fields


def people(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "income": random.integers(5, 50, rows) * 100,
            "age": random.integers(18, 80, rows),
            "rooms": random.integers(1, 6, rows),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 360, rows), "D"),
            "owner": random.choice(["yes", "no"], rows),
            "town": random.choice(["Leeds", "York", "Hull"], rows),
        }
    )


FIRST, NEW = people(300, 0), people(60, 1)


@pytest.fixture
def read(saved):
    """The features of rows that come as CSV after FIRST."""
    first = load_dataset(saved(FIRST.to_csv(index=False), "first.csv"))
    schema = Schema.from_plain(json.loads(json.dumps(first.schema.to_plain())))
    fields = [field for each in first.columns for field in fit_fields(each, first.table[each.name])]

    def features(rows, **options):
        table = load_dataset(saved(rows.to_csv(index=False)), like=schema, **options).table
        whole = encode(fields, table)
        np.testing.assert_array_equal(encode(fields, table[:1]), whole[:1])
        return whole

    return features


def spelt(column, spell):
    return NEW.assign(**{column: NEW[column].map(spell)})


@pytest.mark.parametrize(
    "rows",
    [
        spelt("income", lambda value: f"{value / 1000:g}k"),
        spelt("income", lambda value: f"{value / 1000:g}k" if value > 4500 else value),
        spelt("income", lambda value: f"ca. {value}"),
        spelt("income", lambda value: f"${value:,}"),
        spelt("income", lambda value: f"{value:_},00 €".replace("_", ".")),
        spelt("age", lambda value: f"{value} years"),
        spelt("joined", lambda day: f"{day:%d/%m/%Y}"),
        spelt("joined", lambda day: f"{day:%m/%d/%Y}"),
        spelt("joined", lambda day: (day - pd.Timestamp("1899-12-30")).days),
    ],
)
def test_another_spelling_is_read_rightly(read, rows):
    np.testing.assert_allclose(read(rows), read(NEW), atol=1e-6)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (NEW.assign(income=None), "'income' is blank in 100%"),
        (NEW.assign(income=NEW.income[::2]), "'income' is blank in 50%"),
        (NEW.assign(town=None), "'town' is blank"),
        (NEW.assign(income="high"), "'income' holds cells such as 'high'"),
        (spelt("income", lambda value: "2000-3000" if value == 2500 else value), "'income' has cells such"),
        (spelt("owner", lambda word: word == "yes"), "'owner' holds 'false', 'true'"),
        (spelt("joined", lambda day: f"{day:%d} Okt {day:%Y}"), "'joined' has cells such"),
    ],
)
def test_a_changed_column_is_refused_by_name(read, rows, message):
    with pytest.raises(InputError, match=message):
        read(rows)
    assert len(read(rows, use=list(rows))) == len(rows)


@pytest.mark.parametrize("factor", [100, 1 / 1000, 0])
def test_numbers_on_another_scale_are_not_appended_unasked(factor):
    project, rows = Project.create(FIRST), NEW.assign(income=NEW.income * factor)
    with pytest.raises(InputError, match=r"'income' is typically .* unit may have changed"):
        project.append(rows)
    assert len(project.append(rows, use=["income"])) == len(rows)
    assert "'income' is typically" in project.notes[0]


def test_a_new_plan_and_one_very_large_order_are_appended():
    project = Project.create(FIRST.assign(town=FIRST.owner.map({"yes": "pro", "no": "basic"})))
    assert len(project.append(NEW[:1].assign(town="proplus", income=10**7))) == 1


def test_one_later_row_keeps_an_object_whole_as_the_first_rows_did(saved):
    records = [{"words": {f"word {at}": "one two", "the": "three four five"}} for at in range(40)]
    first = load_dataset(saved(json.dumps(records), "first.json"))
    later = load_dataset(saved(json.dumps(records[:1]), "later.json"), like=first.schema)
    assert later.table["words"].tolist() == [records[0]["words"]]


@pytest.mark.parametrize(
    "rows",
    [
        NEW.assign(income=NEW.income * 1.8, age=NEW.age + 15),
        NEW.assign(joined=NEW.joined + pd.Timedelta(days=2000)),
        NEW.assign(town="Bath"),
        NEW.assign(income=NEW.income.where(NEW.age > 30)),
        NEW.assign(income=NEW.income.where(NEW.age > 22, "unknown")),
        NEW[NEW.income > 4000],
        NEW[:1].assign(income=None),
        NEW[:1].assign(income=20_000),
    ],
)
def test_drift_is_not_refused(read, rows):
    assert len(read(rows)) == len(rows)


@pytest.mark.parametrize(
    ("column", "spell", "choice"),
    [
        ("income", lambda value: f"{value:_}".replace("_", "."), {"decimal": ","}),
        ("joined", lambda day: f"{day:%d/%m/%Y}", {"date_order": "dmy"}),
    ],
)
def test_a_new_spelling_that_reads_both_ways_is_asked_about(read, column, spell, choice):
    early = NEW.joined.dt.day <= 12
    with pytest.raises(AmbiguousInput, match=column) as caught:
        read(spelt(column, spell)[early])
    assert choice in [arguments for _, arguments in caught.value.choices]
    np.testing.assert_allclose(read(spelt(column, spell)[early], **choice), read(NEW[early]), atol=1e-6)


def test_appended_dates_keep_their_meaning_and_predictions_keep_their_cells(saved):
    project = Project.create(FIRST)
    path = saved(NEW[:1].assign(joined="01/11/2024").to_csv(index=False))
    project.append(path, date_order="dmy")
    later = load_dataset(path, like=load_dataset(FIRST).schema, date_order="dmy")
    assert (later.table["joined"][0], later.as_typed["joined"][0]) == ("2024-11-01", "01/11/2024")


def test_every_line_is_kept_for_predictions(saved):
    lines = spelt("joined", lambda day: f"{day:%d/%m/%Y}").to_csv(index=False).replace("\n", "\n,,,,,\n")
    later = load_dataset(saved(lines), like=load_dataset(FIRST).schema, all_rows=True)
    assert later.empty_rows.tolist() == [True, False] * len(NEW) + [True]
    assert "2024-" in "".join(later.table["joined"][1::2])
    assert set(later.table["joined"][::2]) == {""}
