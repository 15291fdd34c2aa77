"""Ordinary files that are easy to misread: each is read rightly, or its question is asked."""

import json

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from fewlabels import Classifier, InputError, Project
from fewlabels.data import load_dataset
from fewlabels.data.files import AmbiguousInput, ReadOptions, read_table

ROWS = 200
random = np.random.default_rng(0)
TEXTS = [f"my card number {at} does not work abroad" for at in range(ROWS)]
NOISE = random.normal(size=ROWS)
CLASSES = random.choice(["bug", "billing"], ROWS)
IS_LABELLED = random.random(ROWS) < 0.3


def roles(data, **options):
    return {column.name: column.role for column in load_dataset(data, **options).columns}


def answers(rows):
    return "".join(f"2025-03-{at + 1:02},{at * 7 % 50},{TEXTS[at]},{CLASSES[at]}\n" for at in range(rows))


SURVEYS = {
    "codes and questions": "StartDate,Q1,Q2,Q3\nStart Date,How old are you?,What is wrong?,Pick one\n",
    "import ids": "StartDate,Q1,Q2,Q3\nStart Date,How old are you?,What is wrong?,Pick one\n"
    + ",".join(['"{""ImportId"":""QID""}"'] * 4)
    + "\n",
    "kinds of answer": "Start,How old are you?,What is wrong?,Pick one\n"
    ",Response,Open-Ended Response,Response\n",
    "spanning names": "Start,About you,What is wrong?,\n,Age,In words,Kind\n",
}


@pytest.mark.parametrize("rows", [5, 25])
@pytest.mark.parametrize("title", ["", "Survey of May\n\n"])
@pytest.mark.parametrize("header", SURVEYS)
def test_several_header_rows_give_names_and_no_respondents(saved, header, title, rows):
    table = read_table(saved(title + SURVEYS[header] + answers(rows)))
    assert table.iloc[:, 2].tolist() == TEXTS[:rows]
    assert "What is wrong?" in table.columns[2]


def test_group_names_above_repeated_column_names_are_part_of_the_header(saved):
    lines = [",before,,after,", "id,dose,heat,dose,heat", *(f"p{at},{at},2,3,{at}" for at in range(9))]
    table = read_table(saved("\n".join(lines)))
    assert (len(table), list(table)[1:]) == (
        9,
        ["before: dose", "before: heat", "after: dose", "after: heat"],
    )


def test_a_question_is_named_by_its_code(saved):
    first = load_dataset(saved(SURVEYS["import ids"] + answers(25)), roles={"Q1": "category"})
    assert (first.columns[1].name, first.columns[1].role) == ("Q1: How old are you?", "category")
    later = load_dataset(saved("STARTDATE,q1,Q2,Q3\n" + answers(25), "later.csv"), like=first.schema)
    assert list(later.table) == list(first.table)


def test_questions_above_words_alone_are_no_respondent(saved):
    rows = "".join(f"{text},{kind},{kind}\n" for text, kind in zip(TEXTS, CLASSES, strict=True))
    assert len(read_table(saved("Q1,Q2,Q3\nSay what is wrong,Pick one,Pick again\n" + rows))) == ROWS


@pytest.mark.parametrize(
    "header",
    ["likes,wishes\nWhat do you like?,What is missing?\n", "ResponseId,Q1\nResponse ID,Say why.\n"],
)
def test_a_second_header_row_above_free_text_is_no_respondent(saved, header):
    assert len(read_table(saved(header + "".join(f"{text},{text}\n" for text in TEXTS)))) == ROWS


def test_a_lone_question_above_answers_is_asked_about(saved):
    with pytest.raises(AmbiguousInput, match="data_row 3"):
        read_table(saved("feedback\nWhat should we change?\n" + "\n".join(TEXTS)))
    assert len(read_table(saved("text\nWhy is it slow?\n" + "\n".join(TEXTS)))) == ROWS + 1


def test_an_unnamed_serial_number_is_left_out_with_a_way_back():
    dataset = load_dataset(pd.DataFrame({"T": range(200, 200 + ROWS), "x": NOISE}))
    assert any("serial number" in note and "use 'T'" in note for note in dataset.notes)


def test_our_own_files_have_one_header_row(saved):
    rows = "".join(f"T-{at},{at},k{at}\n" for at in range(9))
    assert read_table(saved("row_id,label,row_key\nT,(skip),k\n" + rows))["label"][0] == "(skip)"


def test_a_second_row_that_may_be_either_is_asked_about(saved):
    path = saved("body,amount\nIn your words,In euros\n" + "".join(f"{text},{len(text)}\n" for text in TEXTS))
    with pytest.raises(AmbiguousInput, match="data_row 3") as caught:
        load_dataset(path)
    assert [len(load_dataset(path, **arguments)) for _, arguments in caught.value.choices] == [ROWS, ROWS + 1]


@pytest.mark.parametrize(
    ("last", "rows"), [("Total,12,3.5", 21), ("Total,200,50", 20), ("Total,,7", 20), ("Shell,200,50", 21)]
)
def test_a_last_row_is_a_total_only_if_its_cells_show_it(saved, last, rows):
    path = saved("brand,pumps,price\n" + "Esso,10,2.5\n" * 20 + last)
    assert (len(read_table(path)), len(read_table(path, ReadOptions(all_rows=True)))) == (rows, 21)


@pytest.mark.parametrize(
    ("content", "kept"), [('id,text\n1,"a\n\nb"\n,\n\n2,c\n\n', 3), ("text\na\n\n\nb\n\n", 4)]
)
def test_empty_rows_are_counted_or_kept(saved, content, kept):
    table = read_table(saved(content))
    assert (len(table), table.attrs["notes"][0][:12]) == (2, "2 empty rows")
    assert len(read_table(saved(content), ReadOptions(all_rows=True))) == kept


def test_short_rows_below_a_wide_header_count_towards_the_limit(saved):
    with pytest.raises(InputError, match="blank ones included"):
        read_table(saved("id" + ",c" * 19_000 + "\n3" * 50_000), ReadOptions(header_row=1, separator=","))


def test_cells_wrapped_as_formulas_are_unwrapped(saved):
    dataset = load_dataset(saved('key,day\n="007",="4/13/2024"\n"=""08""",="4/3/2024"\n'), id_column="key")
    assert (dataset.ids.tolist(), dataset.columns[1].role) == (["007", "08"], "date")


def test_a_workbook_keeps_the_zeros_that_it_shows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["id", "ticket", "x"])
        for column, code in zip("BCD", ["00000", '"T-"00\\-0', "0.00"], strict=True):
            sheet.write_column(f"{column}3", [7, 123456, 1.125], book.add_format({"num_format": code}))
    table = read_table(tmp_path / "a.xlsx")
    assert table[:2].to_numpy().tolist() == [["00007", "T-00-7", "7"], ["123456", "T-12345-6", "123456"]]
    assert load_dataset(tmp_path / "a.xlsx").columns[2].summary.quantiles[0] == 1.125


def test_formulas_with_no_stored_value_are_refused(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "twice"], [1, "=2*A2"], [2, "=2*A3"]]:
        book.active.append(row)
    book.save(tmp_path / "blank.xlsx")
    for name, values in (("zeros", [0, 0]), ("stored", [0, 4])):
        with xlsxwriter.Workbook(tmp_path / f"{name}.xlsx") as other:
            sheet = other.add_worksheet()
            sheet.write_column("A1", ["x", 0, 2])
            sheet.write("B1", "twice")
            for row, value in enumerate(values, 2):
                sheet.write_formula(f"B{row}", f"=2*A{row}", None, value)
    for name in ("blank", "zeros"):
        with pytest.raises(InputError, match="never calculated, in 'twice'"):
            read_table(tmp_path / f"{name}.xlsx")
    assert read_table(tmp_path / "stored.xlsx")["twice"].tolist() == ["0", "4"]


@pytest.mark.parametrize(
    ("cells", "lowest"),
    [
        (["987", "1.234", "2.500"], [1.234, 987]),
        (["987", "1,234", "2,500"], [987, 1.234]),
        (["02/01/1970", "03/04/1970"], [86_400, 31 * 86_400]),
        (["02/01/1970", "13/04/1970", "04/13/1970"], [86_400, 31 * 86_400]),
    ],
)
def test_cells_that_read_both_ways_are_asked_about(cells, lowest):
    table = pd.DataFrame({"x": cells})
    with pytest.raises(AmbiguousInput, match="in 'x', ") as caught:
        roles(table)
    summaries = [load_dataset(table, **arguments).columns[0].summary for _, arguments in caught.value.choices]
    assert [summary.quantiles[0] for summary in summaries] == lowest
    assert roles(table.assign(y=NOISE[: len(cells)]), ignore="x")["y"] == "number"


@pytest.mark.parametrize(
    "columns",
    [
        {"x": ["1.234", "2.500", "0.000"]},
        {"x": [f"{value:,}" for value in range(900, 9000, 317)]},
        {"x": ["987", "1.234"], "y": ["0.5", "2"]},
        {"x": ["01/02/2024", "03/04/2024"], "y": ["13/02/2024", "03/04/2024"]},
        {"x": ["01.02.2024", "03.04.2024"]},
    ],
)
def test_cells_that_something_settles_are_not_asked_about(columns):
    assert roles(pd.DataFrame(columns))["x"] in ("number", "date")


@pytest.mark.parametrize(
    "spell",
    [
        lambda days: days + 25_569,
        lambda days: days * 86_400_000,
        lambda days: pd.to_datetime(days, unit="D").strftime("%Y%m%d"),
        lambda days: np.where(days % 2, days + 25_569, pd.to_datetime(days, unit="D").astype(str)),
    ],
)
def test_dates_written_as_numbers(spell, features):
    days = random.integers(19_000, 20_000, ROWS)
    expected = features(pd.DataFrame({"created": pd.to_datetime(days, unit="D")}))
    np.testing.assert_allclose(features(pd.DataFrame({"created": spell(days)})), expected, atol=1e-6)
    assert roles(pd.DataFrame({"salary": days + 25_569}))["salary"] == "number"


def test_numbers_in_the_range_of_serial_days_are_dates_only_under_a_dates_name():
    values = random.integers(45_000, 45_300, ROWS)
    assert roles(pd.DataFrame({"Gehalt": values, "Datum": values})) == {"Gehalt": "number", "Datum": "date"}


def test_a_log_in_time_order_keeps_its_hours_and_weekdays(features):
    stamps = pd.date_range("2024-01-01", periods=ROWS, freq="5h")
    encoded = features(pd.DataFrame({"at": stamps.astype(str), "x": NOISE}))
    np.testing.assert_allclose(np.corrcoef([stamps.day_of_week, stamps.hour], encoded.T[:2]).diagonal(2), 1)
    assert encoded.shape[1] == 3


KINDS = ["tea", "coffee", "water", "juice"]
OPEN = [
    *KINDS * 40,
    *(f"{how} {kind}" for how in ("iced", "hot", "weak", "my", "no") for kind in KINDS),
] + KINDS * 5
NAMES = [f"{first} {last}" for first in ("Ana", "Bo", "Cy", "Di", "Ed") for last in "ABCDEFGHIJKLMNOPQRST"]


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("drink", OPEN, "text"),
        ("Q3", [word.replace(" ", "") for word in OPEN], "text"),
        ("Q3", KINDS * 50, "category"),
        ("shop", [f"Store {at % 50}" for at in range(ROWS)], "category"),
        ("Assignee", [f"{name}son" for name in NAMES] * 2, "left out"),
        ("Reporter", [f"{name}son" for name in NAMES[:30]] * 6 + NAMES[:20], "category"),
        ("Gemeldet von", [f"{name}{end}" for name in NAMES for end in ("son", "berg")], "left out"),
        ("ok", np.where(random.random(ROWS) < 0.5, random.integers(0, 2, ROWS), np.nan), "number"),
        ("ok", [0, 1, 1] * 55 + [None] * 35, "left out"),
        ("Do you read the label?", ["yes", "no", "no", "yes", None] * 40, "category"),
        ("ok", [0, 1] * 100, "number"),
        ("T (K)", np.random.default_rng(0).permutation(ROWS) + 300, "number"),
        ("gpt4", CLASSES, "left out"),
    ],
)
def test_roles_beside_text(name, values, role):
    assert roles(pd.DataFrame({name: values, "body": TEXTS}))[name] == role


def test_a_category_of_many_values_decides_the_class():
    values = random.integers(0, 300, 2400)
    classes = random.integers(0, 2, 300)[values]
    table = pd.DataFrame({"part": [f"P-{value}" for value in values], "x": random.normal(size=len(values))})
    assert roles(table)["part"] == "category"
    assert (
        Classifier().fit(table[:1500], classes[:1500]).predict(table[1500:]) == classes[1500:]
    ).mean() > 0.95


@pytest.mark.parametrize(
    ("values", "is_kept"),
    [
        (np.where(IS_LABELLED, NOISE, np.nan), False),
        (np.where(IS_LABELLED, TEXTS, ""), False),
        (np.where(IS_LABELLED & (CLASSES == "bug"), "patched", ""), False),
        (np.where(IS_LABELLED, np.abs(NOISE), 0), False),
        (np.where(IS_LABELLED, np.nan, NOISE), False),
        (np.where(NOISE > 0, NOISE, np.nan), True),
        (np.where(np.where(IS_LABELLED, 0.5, 2) < NOISE, 1, 0), True),
    ],
)
def test_a_column_that_follows_the_labels_is_left_out(values, is_kept):
    table = pd.DataFrame({"later": values, "x": NOISE[::-1]})
    labels = np.where(IS_LABELLED, CLASSES, None)
    assert (roles(table.assign(label=labels))["later"] != "left out") == is_kept
    assert (roles(table, labels=labels)["later"] != "left out") == is_kept
    assert roles(table, labels=labels, use="later")["later"] != "left out"


def test_guesses_in_the_classes_names_are_no_feature():
    guesses = np.where(random.random(ROWS) < 0.8, CLASSES, "bug")
    table = pd.DataFrame({"body": TEXTS, "system": guesses, "label": np.where(IS_LABELLED, CLASSES, None)})
    assert "hint_column 'system'" in load_dataset(table).notes[0]


def test_a_rejected_label_is_no_label(saved):
    verdicts = ["accept", "reject", "ignore", "accept"]
    lines = [
        {"text": text, "label": "BUG", "answer": each} for text, each in zip(TEXTS, verdicts, strict=False)
    ]
    path = saved("\n".join(map(json.dumps, lines)), "a.jsonl")
    assert (load_dataset(path).labels, roles(path)["answer"]) == ({0: "BUG", 3: "BUG"}, "left out")
    assert list(load_dataset(path, label_column="answer").labels.values()) == verdicts


@pytest.fixture
def table():
    return pd.DataFrame(
        {"x": NOISE, "site": ["a b", "c/d"] * 100, "label": CLASSES}, [f"k{at}" for at in range(ROWS)]
    )


@pytest.mark.parametrize("name", [None, "key"])
def test_parquet_keeps_its_partitions_and_its_index(table, tmp_path, name):
    table.rename_axis(name).to_parquet(tmp_path / "rows", partition_cols=["site", "label"])
    dataset = load_dataset(tmp_path / "rows")
    assert dataset.table[list(table)].set_axis(dataset.ids).loc[table.index].to_dict() == table.to_dict()
    assert (len(dataset.labels), roles(tmp_path / "rows").get("key", "id")) == (ROWS, "id")


def test_a_saved_index_gives_the_ids_unless_it_repeats(table, tmp_path):
    table.reset_index(drop=True)[10:20].to_parquet(tmp_path / "slice.parquet")
    table.set_axis([1, 2] * 100).to_parquet(tmp_path / "repeats.parquet")
    assert load_dataset(tmp_path / "slice.parquet").ids.tolist() == list(range(10, 20))
    assert load_dataset(tmp_path / "repeats.parquet").default_ids


def test_a_dask_dataframe_keeps_its_names_ids_and_labels(table):
    dataset = load_dataset(dd.from_pandas(table, 3, sort=False))
    assert (list(dataset.table), dataset.ids.tolist()) == (list(table), table.index.tolist())
    assert list(dataset.labels.values()) == CLASSES.tolist()
    assert load_dataset(dd.from_pandas(table, 3).reset_index(drop=True)).default_ids


def test_polars_keeps_whole_numbers_and_embeddings():
    polars = pytest.importorskip("polars")
    frame = polars.DataFrame(
        {"id": [2**60 + 1, 5], "v": [[0.5, 1], [1.5, 2]], "label": [1, None]}, strict=False
    )
    for data in (frame, frame.lazy()):
        dataset = load_dataset(data, id_column="id")
        assert (dataset.ids.tolist(), dataset.vectors.shape) == ([2**60 + 1, 5], (2, 2))
        assert [repr(label) for label in dataset.labels.values()] == ["1"]
    assert roles(polars.Series("body", ["a", "b"])) == {"body": "text"}


def test_hugging_face_class_labels_keep_their_names(tmp_path):
    datasets = pytest.importorskip("datasets")
    names = datasets.ClassLabel(names=["neg", "pos", "mixed"])
    types = datasets.Features(text=datasets.Value("string"), label=names, tags=datasets.Sequence(names))
    rows = datasets.Dataset.from_dict(
        {"text": TEXTS[:3], "label": [1, -1, 0], "tags": [[0, 2], [], [1]]}, types
    )
    rows.to_parquet(tmp_path / "rows.parquet")
    for data in (rows, rows.with_format("numpy"), tmp_path / "rows.parquet"):
        assert (load_dataset(data).labels, load_dataset(data).class_names) == (
            {0: "pos", 2: "neg"},
            ["neg", "pos", "mixed"],
        )
        assert load_dataset(data, label_column="tags").labels[0] == ["neg", "mixed"]
    assert load_dataset(rows.select([2, 0])).labels == {0: "neg", 1: "pos"}
    assert load_dataset(rows["text"]).table["text"].tolist() == TEXTS[:3]
    with pytest.raises(InputError, match=r"data\['train'\]"):
        load_dataset(datasets.DatasetDict(train=rows))


def test_an_edit_anywhere_in_a_referenced_file_is_noticed(tmp_path, monkeypatch):
    monkeypatch.setattr("fewlabels.store.vectors.LARGEST_COPY_BYTES", 0)
    path = tmp_path / "rows.npy"
    np.save(path, random.normal(size=(2000, 1000)))
    Project.create(path, tmp_path / "p")
    path.touch()
    assert len(Project.open(tmp_path / "p").ask(1, strategy="random").ids) == 1
    mapped = np.load(path, mmap_mode="r+")
    mapped[20, 0] += 1  # between two of the pieces that the quick fingerprint reads
    mapped.flush()
    with pytest.raises(InputError, match="moved or changed"):
        Project.open(tmp_path / "p").ask(1)


@pytest.mark.parametrize("names", [["Feedback"], ["Likes", "Wishes"]])
def test_a_short_answer_below_an_empty_row_is_no_header(saved, names):
    cells = [*TEXTS[:2], "", "Good", *TEXTS[2:]]
    table = read_table(
        saved("\n".join([",".join(names), *(",".join([cell] * len(names)) for cell in cells)]))
    )
    assert (list(table), len(table)) == (names, ROWS + 1)


def test_columns_that_are_ticked_with_their_own_name_lose_no_rows(saved):
    rows = "".join(f"{text},{',fee' if at % 2 else 'bug,'}\n" for at, text in enumerate(TEXTS))
    assert read_table(saved("text,bug,fee\n" + rows))["text"].tolist() == TEXTS


def test_a_short_log_says_why_its_times_are_unused_and_how_to_use_them():
    log = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=ROWS, freq="5min"), "x": NOISE})
    (note,) = load_dataset(log).notes
    assert all(words in note for words in ("order of the rows", "use 'at'"))
    assert roles(log, use="at")["at"] == "date"


@pytest.mark.parametrize("quote", ['"', ""])
def test_semicolons_inside_the_cells_of_short_rows_separate_nothing(saved, quote):
    rows = [[f"T{at}", "Batch:1;Kind:2;", TEXTS[at], *["x"] * (at % 3 == 0)] for at in range(20)]
    rows.insert(0, ["Task", "Batch", "Input", "Approve", "Reject"])
    table = read_table(saved("\n".join(",".join(quote + cell + quote for cell in row) for row in rows)))
    assert table["Input"].tolist() == TEXTS[:20]


@pytest.mark.parametrize("rows", [2, 8, 25])
@pytest.mark.parametrize("mark", ["{'ImportId': 'QID1'}", '{"ImportId":"QID1"}', '"{""ImportId"":""QID1""}"'])
def test_an_older_qualtrics_file_has_three_header_rows(saved, rows, mark):
    content = SURVEYS["codes and questions"] + ",".join([mark] * 4) + "\n" + answers(rows)
    table = read_table(saved(content.replace(",", "\t").encode("utf-16")))
    assert table["Q2: What is wrong?"].tolist() == TEXTS[:rows]


@pytest.mark.parametrize("order", ["as answered", "finished first"])
def test_optional_survey_questions_are_features(order):
    scale = ["agree", "neutral", "disagree"]
    optional = {
        f"item_{at}": np.where(random.random(ROWS) < 0.5, random.choice(scale, ROWS), "") for at in range(6)
    }
    table = pd.DataFrame(optional | {"smokes": np.where(NOISE > 0, random.integers(0, 2, ROWS), np.nan)})
    if order == "finished first":
        table.loc[ROWS // 2 :] = None
        table.loc[: ROWS // 2 - 1, "item_0"] = random.choice(scale, ROWS // 2)
    for classes in ([], scale, [0, 1]):
        assert "left out" not in roles(table.assign(body=TEXTS), classes=classes).values()


@pytest.mark.parametrize("beside", [TEXTS, NOISE])
@pytest.mark.parametrize("classes", [["bug", "billing"], ["yes", "no"], [0, 1]])
def test_a_nearly_blank_column_of_the_declared_classes_is_no_feature(beside, classes):
    earlier = [str(classes[at // 25 % 2]) if at % 25 == 3 else "" for at in range(ROWS)]
    project = Project.create(pd.DataFrame({"x": beside, "Anna": earlier}), classes=classes, encoder="words")
    assert project.columns[1][1] == "left out"
    assert "label_column 'Anna'" in project.notes[0]


@pytest.mark.parametrize("label_map", [{"pending": None}, {"*": None}])
@pytest.mark.parametrize("placeholder", ["PENDING", "0", ""])
def test_a_second_outcome_is_no_feature_where_the_label_is_a_placeholder(label_map, placeholder):
    outcomes = {"label": (NOISE, "PENDING"), "purity": (np.abs(NOISE), placeholder)}
    cells = {
        name: np.where(IS_LABELLED, done.round(2).astype(str), waiting)
        for name, (done, waiting) in outcomes.items()
    }
    project = Project.create(pd.DataFrame(cells).assign(x=NOISE[::-1]), regression=True, label_map=label_map)
    assert [role for _, role, _ in project.columns] == ["label", "left out", "number"]


@pytest.mark.parametrize("waiting", ["", "PENDING", "0"])
@pytest.mark.parametrize("n_labels", [1, 2, 3])
def test_a_second_outcome_is_no_feature_from_the_first_label_on(n_labels, waiting):
    is_done = np.arange(40) < n_labels
    purity = np.where(is_done, (90 + NOISE[:40]).round(1).astype(str), waiting)
    table = pd.DataFrame({"x": NOISE[:40], "purity": purity, "label": np.where(is_done, NOISE[40:80], None)})
    assert roles(table) == {"x": "number", "purity": "left out", "label": "label"}


@pytest.mark.parametrize("n_unlabelled", [1, 2])
def test_a_table_with_hardly_any_unlabelled_row_keeps_its_measurements(n_unlabelled):
    labels = np.where(np.arange(ROWS) < n_unlabelled, None, CLASSES)
    table = pd.DataFrame({"x": NOISE, "site": ["a", "b", "c", "a"] * 50, "label": labels})
    assert roles(table) == {"x": "number", "site": "category", "label": "label"}


def test_the_label_column_can_be_ignored():
    dataset = load_dataset(pd.DataFrame({"text": TEXTS, "Label": CLASSES}), ignore=["label"])
    assert (dataset.labels, dataset.columns[1].role) == ({}, "left out")
