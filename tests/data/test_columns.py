from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from fewlabels.data import load_dataset
from fewlabels.data.columns.dates import parse_dates
from fewlabels.data.columns.numbers import parse_numbers
from fewlabels.features import Featurizer

ROWS = 400
random = np.random.default_rng(0)
NOISE = random.normal(size=ROWS)
SENTENCES = [f"my card number {at} does not work abroad" for at in range(ROWS)]


def role_of(name, values, beside=NOISE, **options):
    return (
        load_dataset(pd.DataFrame({name: values, "other": beside[: len(values)]}), **options).columns[0].role
    )


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1.5", "?", "", "NA", "-", "inf", "2e3"], [1.5, np.nan, np.nan, np.nan, np.nan, np.nan, 2000]),
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "0,5", "0,125", "12,- €"], [1234.5, 0.5, 0.125, 12]),
        (["<0.01", "> 2400", "≤5", "ca.90", "2.5k", "(2k)"], [0.01, 2400, 5, 90, 2500, -2000]),
        (["10²", "3-5", "1.2.3", "030 1234 56"], [np.nan] * 4),
        (["1 234,5", "1\u202f234,5", "1'234,5"], [1234.5] * 3),
        (["$1,200", "-$5", "($7.50)", "8 €", "EUR 9", "−3", "4-"], [1200, -5, -7.5, 8, 9, -3, -4]),
        (["12%", "7.5 %"], [0.12, 0.075]),
        (["12 kg", "7.5kg", "3", "300 g"], [12, 7.5, 3, np.nan]),
        ([" ４２ ", "+.5"], [42, 0.5]),
        ([Decimal("1.25"), None, 3, "4"], [1.25, np.nan, 3, 4]),
    ],
)
def test_numbers_as_people_write_them(cells, expected):
    np.testing.assert_allclose(parse_numbers(pd.Series(cells, dtype=object), ".", "kg"), expected)


def test_an_ambiguous_column_follows_the_rest_of_its_table(features):
    german = pd.DataFrame({"count": ["1.234", "987", "2.500"], "price": ["1,5", "2,25", "3"]})
    clean = pd.DataFrame({"count": [1234, 987, 2500], "price": [1.5, 2.25, 3]})
    np.testing.assert_allclose(features(german), features(clean))


def test_one_later_row_is_read_in_the_spelling_of_the_pool(features):
    pool = pd.DataFrame({"x": ["1,5", "1,250", "7"], "day": ["25/01/2024", "01/02/2024", "03/02/2024"]})
    encoder = Featurizer.fit(load_dataset(pool))
    np.testing.assert_array_equal(features(pool[1:2], encoder), features(pool)[1:2])


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d.%m.%Y", "%d.%m.%y", "%d/%m/%Y", "%m/%d/%Y", "%d-%b-%Y", "%B %d, %Y"),
        *("%d %b %Y", "%m/%d/%Y %I:%M %p", "%Y-%m-%dT%H:%M:%SZ", "%a, %d %b %Y %H:%M:%S +0000"),
    ],
)
def test_dates_in_their_usual_spellings(spelling):
    days = pd.Series(pd.to_datetime(["2024-05-01", "2023-12-25", None, "2024-01-02"]))
    cells = days.dt.strftime(spelling).fillna("")
    assert role_of("opened", cells) == "date"
    np.testing.assert_array_equal(parse_dates(cells), [1714521600, 1703462400, np.nan, 1704153600])


def test_mixed_spellings_zones_and_times_of_day():
    cells = pd.Series(
        ["2024-01-02", "25.12.2023", "2024-01-02T02:00:00+02:00", "01:30", "soon", "2024-13-45"]
    )
    np.testing.assert_array_equal(
        parse_dates(cells), [1704153600, 1703462400, 1704153600, 5400, np.nan, np.nan]
    )


@pytest.mark.parametrize(
    "spelling",
    [
        *("2024/03/{} 11:30:00 PM GMT+1", "2024/03/{} 5:30:00 p.m. GMT-5", "2024-03-{} 23:30 UTC+01:00"),
        *(
            "3/{}/2024 22:30:00 PST",
            "2024-03-{} 22:30:00 Europe/Berlin",
            "March {}, 2024 at 10:30\u202fPM CET",
        ),
        *("Mon Mar {} 2024 23:30:00 GMT+0100 (Central European Time)", "Mon Mar {} 22:30:00 +0000 2024"),
        *("{}/Mar/2024:15:30:00 -0700", "2024-03-{} 17:30 (GMT-05:00)", "2024-03-{} 20:00 GMT-2:30"),
    ],
)
def test_time_stamps_with_a_zone_are_dates(spelling):
    cells = pd.Series([spelling.format(day) for day in (25, 18)])
    assert role_of("when", cells) == "date"
    expected = [pd.Timestamp(f"2024-03-{day} 22:30").timestamp() for day in (25, 18)]
    assert parse_dates(cells).tolist() == expected


def test_a_date_column_takes_a_spreadsheets_serial_days():
    np.testing.assert_array_equal(parse_dates(pd.Series(["45293", "45293.5"])), [1704153600, 1704196800])


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("x", [*map(str, NOISE[:300].round(2)), *["?", "NA", "", "n/a"] * 25], "number"),
        ("x", [*map(str, NOISE[:395].round(2)), *["unknown"] * 5], "number"),
        ("fnlwgt", random.choice(10**6, ROWS, replace=False), "number"),
        ("x", np.sort(NOISE), "number"),
        ("x", np.unique(random.lognormal(12, 2, ROWS).astype(int)), "number"),
        ("x", np.sort(random.integers(18, 90, ROWS)), "number"),
        ("x", 10**12 + random.integers(0, 10**9, ROWS), "number"),
        ("hour", np.arange(ROWS) % 24, "number"),
        ("year", np.arange(1960, 2020), "number"),
        ("body_mass_index", NOISE, "number"),
        ("paid", random.integers(0, 500, ROWS), "number"),
        ("wait", pd.to_timedelta(random.integers(0, 500, ROWS), "s"), "number"),
        ("doors", random.choice(["2", "3", "4", "5more"], ROWS), "category"),
        ("store_id", random.integers(0, 8, ROWS), "category"),
        ("code", pd.Categorical(random.integers(0, 8, ROWS)), "category"),
        (
            "agree",
            random.choice(["Neither agree nor disagree", "I strongly agree", "Agree"], ROWS),
            "category",
        ),
        ("category", random.choice(["toys", "food"], ROWS), "category"),
        ("title", random.choice(["Mr", "Ms", "Dr"], ROWS), "category"),
        ("day", [date(2024, 1, int(day)) for day in random.integers(1, 30, ROWS)], "date"),
        ("x", SENTENCES, "text"),
        ("x", ["Sort this message. " * 20 + each + " Be brief." * 30 for each in SENTENCES], "text"),
        ("lead", [*["<0.01", ">2400"] * 100, *map(str, NOISE[:200].round(3))], "number"),
        ("x", SENTENCES[:3], "text"),
        ("x", SENTENCES[:20] * 20, "text"),
        ("x", [f"red shoe{at}" for at in range(ROWS)], "text"),
        ("x", [f"我的银行卡不能用了{chr(0x4E00 + at)}" for at in range(ROWS)], "text"),
        ("subject", [f"word{at}" for at in range(ROWS)], "text"),
        ("x", np.arange(ROWS) + 1000, "left out"),
        ("x", random.permutation(ROWS), "left out"),
        ("x", np.cumsum(random.integers(1, 5, ROWS)), "left out"),
        ("x", np.arange(ROWS) % 100, "left out"),
        ("x", 1_700_000_000 + np.cumsum(random.integers(1, 99, ROWS)), "left out"),
        ("x", np.sort(random.choice(10**7, ROWS, replace=False)), "left out"),
        ("x", np.sort(random.choice(10**7, ROWS, replace=False))[::-1], "left out"),
        ("x", pd.date_range("2024-01-01", periods=ROWS, freq="min").astype(str), "left out"),
        ("x", [f"T-{at}" for at in range(ROWS)], "left out"),
        ("x", [str(10**18 + int(at)) for at in random.integers(0, 10**17, ROWS)], "left out"),
        ("CustomerID", random.integers(0, 300, ROWS), "left out"),
        ("Kundennummer", random.integers(0, 10**6, ROWS), "left out"),
        ("customer name", [f"Ana Silva{at}" for at in range(ROWS)], "left out"),
        ("x", [7] * ROWS, "left out"),
        ("x", [None] * ROWS, "left out"),
        ("confidence", NOISE, "left out"),
        ("label_original", random.choice(["a", "b"], ROWS), "left out"),
        ("old label", random.choice(["a", "b"], ROWS), "left out"),
    ],
)
def test_roles(name, values, role, tmp_path):
    assert role_of(name, values) == role
    if role != "category" and name != "wait":
        pd.DataFrame({name: values, "other": NOISE[: len(values)]}).to_csv(tmp_path / "a.csv", index=False)
        assert load_dataset(tmp_path / "a.csv").columns[0].role == role


def test_use_and_ignore_overrule():
    assert role_of("id", np.arange(ROWS), use=["id"]) == "number"
    assert role_of("x", NOISE, ignore=["X"]) == "left out"


@pytest.mark.parametrize(("name", "classes"), [("category", []), ("Bereich", ["bug", "billing", "other"])])
def test_half_filled_answers_beside_text_are_left_out_and_suggested(name, classes):
    table = pd.DataFrame({"body": SENTENCES, name: random.choice(["bug", "billing", "", ""], ROWS)})
    dataset = load_dataset(table, classes=classes)
    assert dataset.columns[1].role == "left out"
    assert f"hint_column '{name}'" in dataset.notes[0]
    assert len(load_dataset(table, label_column=name).labels) == (table[name] != "").sum()


@pytest.mark.parametrize("values", [range(50), [f"word{at}" for at in range(50)], [1] * 50, ["a"]])
def test_a_lone_doubtful_column_is_used_rather_than_refused(values, features):
    assert len(np.unique(features(pd.DataFrame({"x": values})), axis=0)) == len(set(values))


def test_a_rare_value_outside_the_sample_keeps_its_column(features):
    table = pd.DataFrame({"flag": np.zeros(300_000), "x": np.resize(NOISE, 300_000)})
    table.loc[123_456, "flag"] = 1
    assert np.argmax(features(table)[:, 0]) == 123_456


@pytest.mark.parametrize(("name", "numbers"), [("uci/crx", 6), ("uci/hepatitis", 6), ("tabular/adult", 6)])
def test_public_tables_keep_every_column(shared_data, name, numbers):
    roles = [column.role for column in load_dataset(shared_data / f"{name}.csv.gz").columns]
    assert (roles.count("number"), roles.count("left out"), roles[-1]) == (numbers, 0, "label")
