import csv
import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fewlabels import InputError
from fewlabels.data import load_dataset
from fewlabels.data.files import ReadOptions, read_table


def as_csv(table, **options):
    return table.to_csv(index=False, **{"lineterminator": "\n", **options})


def each_line(text, change):
    return "".join(change(line) + "\n" for line in text.splitlines())


FORMS = {
    "semicolons and decimal commas": lambda table: as_csv(table, sep=";", decimal=","),
    "quoted decimal commas": lambda table: as_csv(table, decimal=","),
    "tabs": lambda table: as_csv(table, sep="\t"),
    "bars": lambda table: as_csv(table, sep="|"),
    "sep line": lambda table: "sep=;\r\n" + as_csv(table, sep=";"),
    "byte-order mark": lambda table: as_csv(table).encode("utf-8-sig"),
    "UTF-16": lambda table: as_csv(table, sep="\t").encode("utf-16"),
    "Windows-1252": lambda table: as_csv(table).encode("cp1252"),
    "CRLF": lambda table: as_csv(table, lineterminator="\r\n"),
    "CR": lambda table: as_csv(table, lineterminator="\r"),
    "gzip": lambda table: gzip.compress(as_csv(table).encode()),
    "all quoted": lambda table: as_csv(table, quoting=csv.QUOTE_ALL),
    "title": lambda table: "Tickets of May\n" + as_csv(table),
    "title with CRLF": lambda table: "Tickets\r\n\r\n" + as_csv(table, lineterminator="\r\n"),
    "title of two lines in a cell": lambda table: '"Tickets\nof May"\n' + as_csv(table),
    "padded title": lambda table: "Tickets,,,,,\nExported:,2024-05-01,,,,\n,,,,,\n" + as_csv(table),
    "comments": lambda table: "# exported on Monday\n# by Ana\n" + as_csv(table),
    "empty rows": lambda table: "\n" + each_line(as_csv(table), lambda line: line + "\n,,,,,\n  \n"),
    "trailing separators": lambda table: each_line(as_csv(table), lambda line: line + ",,"),
    "trailing separators below the header": lambda table: as_csv(table).replace("e\n", "e,\n"),
    "Markdown fence": lambda table: f"```csv\n{as_csv(table)}```\n",
    "units": lambda table: as_csv(table).replace("\n", "\n,EUR,pieces,,,\n", 1),
    "total": lambda table: as_csv(table) + "Total,151595.19,983,,,\n",
    "two files joined": lambda table: as_csv(table[:30]) + "\ufeff" + as_csv(table[30:]),
    "no header": lambda table: as_csv(table, header=False),
    "empty and repeated names": lambda table: as_csv(table, header=["body", "", "n", "opened", "n", "n"]),
    "day first": lambda table: as_csv(table, date_format="%d/%m/%Y"),
    "NUL padding": lambda table: as_csv(table).replace("mail", "mail\0", 1),
    "pandas' index": lambda table: table.to_csv(),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_gives_the_features_of_the_clean_data(form, tickets, saved, features):
    np.testing.assert_allclose(features(saved(FORMS[form](tickets))), features(tickets), atol=1e-6)


def test_cells_come_back_as_typed(saved):
    table = read_table(saved("id,label,x\n007,NA, a \n1234567890123456789,None,1.50\n3,,yes\n"))
    assert table.to_numpy().tolist() == [
        ["007", "NA", " a "],
        ["1234567890123456789", "None", "1.50"],
        ["3", "", "yes"],
    ]


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab ,;|\t\"\n'é", max_size=12), min_size=1, max_size=8), st.sampled_from(",;|\t"))
def test_any_text_survives_any_separator(tmp_path_factory, texts, separator):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    table = pd.DataFrame({"id": range(len(texts)), "text": texts, "label": "x"})
    path.write_bytes(as_csv(table, sep=separator).encode())
    assert read_table(path)["text"].tolist() == texts


@pytest.mark.parametrize("name", ["sms.tsv", "sms.txt", "sms.csv"])
@pytest.mark.parametrize("last", ['it is closed here"', "it is never closed"])
def test_stray_quotation_marks_merge_no_lines(saved, name, last):
    texts = ['"Are you coming, or not', "Ok see you at the station", "Win a prize now, call us", last] * 3
    path = saved("".join(f"{'spam' if 'Win' in text else 'ham'}\t{text}\n" for text in texts), name)
    assert read_table(path)["column_2"].tolist() == texts


def test_an_open_quotation_mark_in_a_csv_swallows_no_rows(saved):
    table = read_table(saved('id,text\n1,"open\n2,"a, b"\n3,plain\n'))
    assert table["text"].tolist() == ['"open', "a, b", "plain"]


def test_a_stray_mark_beside_line_breaks_is_refused_rather_than_guessed(saved):
    with pytest.raises(InputError, match="stray quotation mark, and line 3"):
        read_table(saved('id,text\n1,"two\nlines"\n2,"say "hi" now"\n3,plain\n'))


@pytest.mark.parametrize("size", [200_000, 5_000_000])
def test_line_breaks_and_long_cells_are_kept(saved, size):
    texts = ["one\r\ntwo\n\nthree", "word " * (size // 5), "short"]
    path = saved(as_csv(pd.DataFrame({"text": texts, "n": [1, 2, 3]}), sep=";"))
    assert read_table(path)["text"].tolist() == texts


def test_one_column_of_prose_is_not_cut_at_its_commas(saved):
    texts = [
        "Hello, my card is lost",
        "Where is my refund today",
        "Well, no, it did not work",
        "It is so very slow",
    ]
    assert read_table(saved("\n".join(["Message", *texts])))["Message"].tolist() == texts
    assert read_table(saved("\n".join(texts)))["column_1"].tolist() == texts
    assert read_table(saved("\n".join(["May report", "", "body", *texts])))["body"].tolist() == texts


def test_a_text_file_has_one_row_for_each_line(saved):
    path = saved('first, "line\r\n\r\nsecond\u2028still second\nthird', "notes.txt")
    assert read_table(path)["text"].tolist() == ['first, "line', "second\u2028still second", "third"]


def test_a_space_after_each_separator_is_not_content(saved):
    table = read_table(saved('age, job, note\n39, clerk, "a, b"\n50, cook, c\n'))
    assert table.to_numpy().tolist() == [["39", "clerk", "a, b"], ["50", "cook", "c"]]


def test_short_rows_are_padded_and_long_ones_refused(saved):
    assert read_table(saved("text,label\nfirst\nsecond,bug\nthird\n"))["label"].tolist() == ["", "bug", ""]
    with pytest.raises(InputError, match=r"row 3 .* has 3 cells, not 2"):
        read_table(saved("text,label\nfine,bug\nhello, world,bug\nfine too,bug\n"))


def test_what_is_skipped_or_assumed_is_said(tickets, saved):
    notes = load_dataset(saved("Tickets\n" + as_csv(tickets) + "Total,1,2,,,\n")).notes
    assert ["title" in notes[0], "total" in notes[1]] == [True, True]
    assert "header_row" in load_dataset(saved(as_csv(tickets, header=False))).notes[0]
    assert load_dataset(saved(as_csv(tickets))).notes == []


@pytest.mark.parametrize(
    "end", ["Exported on 3 May\n", "\nSource: the help desk,,\nPage 1\n", "Total,45,\nBy Ana\n"]
)
def test_a_footer_is_skipped(saved, end):
    clean = "id,amount,text\n" + "".join(f"T-{at},{at},it broke again\n" for at in range(10))
    expected, table = read_table(saved(clean)), read_table(saved(clean + end))
    assert table.equals(expected)
    assert "footer" in table.attrs["notes"][0]


@pytest.mark.parametrize(
    ("rows", "is_noted"),
    [
        ("text,label\n" + "it broke,bug\n" * 9 + "not labelled so far\n", False),
        ("text,label\n" + "broke,bug\nfine,\n" * 4 + "broke,bug\nnot labelled so far\n", False),
        ("text,day,label\n" + "it broke,3,bug\n" * 9 + "Exported on 3 May\n", True),
        ("id,day,label\n" + "7,3,bug\n" * 9 + "8\n", True),
    ],
)
def test_a_last_line_that_could_be_a_row_is_kept(saved, rows, is_noted):
    table = read_table(saved(rows))
    assert len(table) == 10
    assert any("footer" in note for note in table.attrs["notes"]) == is_noted


def test_options_settle_an_ambiguous_file(saved):
    path = saved("x y\na:b\n1:ř\n".encode("cp1250"))
    table = read_table(path, ReadOptions(header_row=2, separator=":", encoding="cp1250"))
    assert table.to_dict("list") == {"a": ["1"], "b": ["ř"]}
    assert len(read_table(saved("a\tb\nc\td\n"), ReadOptions(header_row=0, separator="tab"))) == 2


def test_an_accent_far_down_decides_the_encoding(saved):
    path = saved(
        ("id,text\n" + "1,my card does not work\n" * 20_000 + "2,it’s für Müller\n").encode("cp1252")
    )
    assert read_table(path)["text"].iloc[-1] == "it’s für Müller"


def test_the_guard_is_taken_off_our_own_files_only(saved):
    cells = "'=1+1\n", "'@x\n", "''-y\n", "'tis\n"
    ours = read_table(
        saved("row_id,label,text\n" + "".join(f"{at},,{cell}" for at, cell in enumerate(cells)))
    )
    theirs = read_table(saved("id,text\n" + "".join(f"{at},{cell}" for at, cell in enumerate(cells))))
    assert ours["text"].tolist() == ["=1+1", "@x", "'-y", "'tis"]
    assert theirs["text"].tolist() == [cell.strip() for cell in cells]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "no rows"),
        ("a,b\n", {}, "no rows"),
        (",,\n,,\n", {}, "no rows"),
        (gzip.compress(b"a,b\n1,2\n" * 100, mtime=0)[:-12], {}, "damaged"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not text"),
        ("a,é\n", {"encoding": "ascii"}, "name its encoding"),
        ("a,b\n", {"encoding": "klingon"}, "name its encoding"),
        ("a,b\n1,2\n", {"header_row": 9}, "past the end"),
        ("a,b\n1,2\n", {"separator": "ab"}, "cannot separate"),
    ],
)
def test_bad_files_get_one_line(saved, content, options, message):
    with pytest.raises(InputError, match=message) as caught:
        load_dataset(saved(content), options=ReadOptions(**options))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        (",0,1\n0,0.5,0.1\n1,0.3,0.2\n", ["column_1", "0", "1"], 2),
        ("2021,2022,2023\n4,5,9\n", ["2021", "2022", "2023"], 1),
        ("0.5,1,2,3\n0.7,4,5,9\n", ["column_1", "column_2", "column_3", "column_4"], 2),
        ("word,n\ncat,4\ndog,5\nsum,3\n", ["word", "n"], 3),
        ("Report, May\n\ntext,kind\nfirst,a\nsecond,b\n", ["text", "kind"], 2),
        (
            "Report\nnote,kind\nhello there you all,\nwhat is up today,\nthis is late,bug\n",
            ["note", "kind"],
            3,
        ),
    ],
)
def test_small_tables_keep_their_header_and_all_their_rows(saved, content, names, rows):
    table = read_table(saved(content))
    assert (list(table), len(table)) == (names, rows)


def test_a_log_with_colour_codes_is_text(saved):
    assert read_table(saved("\x1b[31mERR\x1b[0m\n" * 9, "log.txt")).shape == (9, 1)
