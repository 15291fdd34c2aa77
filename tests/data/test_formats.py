import gzip
import io
import json
import pickle

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from PIL import Image
from scipy import sparse

from fewlabels import InputError, select
from fewlabels.data import load_dataset
from fewlabels.data.files import ReadOptions, read_table
from fewlabels.data.files.cells import as_text, chat_turns
from fewlabels.features import Featurizer, make_pool

WRITERS = {
    "rows.csv": lambda table, path: table.to_csv(path, index=False),
    "rows.tsv.gz": lambda table, path: table.to_csv(path, index=False, sep="\t"),
    "ROWS.XLSX": lambda table, path: table.to_excel(path, index=False, engine="xlsxwriter"),
    "rows.parquet": lambda table, path: table.to_parquet(path),
    "rows.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True, date_format="iso"),
    "rows.json": lambda table, path: table.to_json(path, orient="records", indent=2, date_format="iso"),
}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_features_of_the_dataframe(name, tickets, tmp_path, features):
    for at, column in enumerate(["body", "amount", "opened", "channel", "items"]):
        tickets.loc[[at, at + 20], column] = None
    with (tmp_path / name).open("wb") as file:
        WRITERS[name](tickets, file)
    expected = features(tickets)
    np.testing.assert_allclose(features(tmp_path / name), expected, atol=1e-6)
    fitted_elsewhere = Featurizer.fit(load_dataset(tickets), "words")
    np.testing.assert_allclose(features(tmp_path / name, fitted_elsewhere), expected, atol=1e-6)


@pytest.mark.parametrize("name", WRITERS)
def test_ids_and_labels_survive_every_format(name, tmp_path):
    ids, labels = ["007", "7", "1234567890123456789", "1234567890123456788"], ["01", "NA", "None", "négatif"]
    with (tmp_path / name).open("wb") as file:
        WRITERS[name](pd.DataFrame({"key": ids, "x": [1.5, 2, 3, 4], "label": labels}), file)
    dataset = load_dataset(tmp_path / name, id_column="key")
    assert (dataset.ids.tolist(), list(dataset.labels.values())) == (ids, labels)


def test_a_workbook_gives_cells_as_its_sheet_shows_them(tmp_path):
    rows = [
        ["Report"],
        [],
        [None, "n", "ok", "day"],
        [None, 1.0, True, pd.Timestamp("2024-01-31")],
        [],
        [None, 2.5],
    ]
    table = read_table(workbook(tmp_path / "a.xlsx", data=rows))
    assert table.to_dict("list") == {"n": ["1", "2.5"], "ok": ["TRUE", ""], "day": ["2024-01-31", ""]}


def test_the_sheet_with_the_data_is_found_or_asked_for(tmp_path):
    data = [["a", "b"]] + [[at, at * 3] for at in range(20)]
    assert len(read_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=data))) == 20
    batch = [["row_id", "label", "row_key"], [1, "bug", "k1"]]
    assert len(read_table(workbook(tmp_path / "b.xlsx", mine=data, batch=batch))) == 1
    path = workbook(tmp_path / "c.xlsx", May=data, June=data[:16])
    with pytest.raises(InputError, match=r"'May', 'June'.*sheet"):
        read_table(path)
    assert [len(read_table(path, ReadOptions(sheet=sheet))) for sheet in ("june", "1", 2)] == [15, 20, 15]
    with pytest.raises(InputError, match="no sheet 'July'"):
        read_table(path, ReadOptions(sheet="July"))


def test_json_keeps_types_and_flattens_objects(saved):
    records = [
        {"id": 2**62 + 1, "user": {"name": "ana"}, "label": ["a", "b"]},
        {"text": "cut \ud83d", "label": []},
    ]
    path = saved("\n\n".join(map(json.dumps, records)), "a.jsonl")
    table = read_table(path)
    assert (table["id"][0], table["user.name"][0], table["text"][1]) == (2**62 + 1, "ana", "cut ?")
    assert {at: list(label) for at, label in load_dataset(path).labels.items()} == {0: ["a", "b"], 1: []}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"a": 1}\n{"a": }\n', "line 2"),
        ("a.jsonl", "5\n", "where a row should be"),
        ("a.xlsx", "not a workbook", "damaged"),
        ("a.parquet", "not Parquet", "damaged"),
        ("a.npy", pickle.dumps([1]), "damaged"),
        ("a.npz", pickle.dumps([1]), "damaged"),
        ("a.svm", "1 x:y\n", "damaged"),
        ("a.sav", "not SPSS", "damaged"),
        ("a.xls", "old", "save a.xls as xlsx"),
    ],
)
def test_a_damaged_file_is_named(saved, name, content, message):
    with pytest.raises(InputError, match=message):
        load_dataset(saved(content, name))


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet", "a.npy", "a.npz", "a.svm", "a.jsonl"])
def test_a_missing_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match="does not exist"):
        load_dataset(tmp_path / name)


def test_matrix_files(tmp_path):
    matrix = np.arange(12, dtype=np.float16).reshape(4, 3)
    np.save(tmp_path / "a.npy", matrix)
    np.savez_compressed(tmp_path / "dense.npz", X=matrix, y=np.arange(4))
    sparse.save_npz(tmp_path / "sparse.npz", sparse.csc_matrix(matrix.astype(float)))
    mapped = load_dataset(tmp_path / "a.npy")
    assert isinstance(mapped.vectors, np.memmap)
    assert mapped.vectors_path == tmp_path / "a.npy"
    np.testing.assert_array_equal(mapped.vectors, matrix)
    np.testing.assert_array_equal(load_dataset(tmp_path / "dense.npz").vectors, matrix)
    np.testing.assert_array_equal(load_dataset(tmp_path / "sparse.npz").vectors.toarray(), matrix)


@pytest.mark.parametrize(("save", "name"), [(np.save, "a.npy"), (np.savez, "a.npz")])
def test_pickled_arrays_are_refused(tmp_path, save, name):
    save(tmp_path / name, np.array([[{"a": 1}]], dtype=object))
    with pytest.raises(InputError, match="damaged"):
        load_dataset(tmp_path / name)


def test_sparse_indices_outside_the_matrix_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", format=b"csr", shape=[1, 2], data=[1.0], indices=[10**6], indptr=[0, 1])
    with pytest.raises(InputError, match="damaged"):
        load_dataset(tmp_path / "a.npz")


def test_svmlight_brings_its_labels_and_later_files_line_up(saved):
    first = load_dataset(saved(gzip.compress(b"-1 0:1 4:2\n+1 2:3\n"), "a.svm.gz"))
    assert first.labels == {0: [-1], 1: [1]}
    later = make_pool(load_dataset(saved("1 2:3\n", "b.svm")), Featurizer.fit(first))
    np.testing.assert_array_equal(later.take([0]).matrix.toarray(), first.vectors[1].toarray())
    several = saved("0,2 1:1\n 2:1\n1 1:2\n", "c.svm")
    assert load_dataset(several).labels == {0: [0, 2], 1: [], 2: [1]}
    with pytest.raises(InputError, match="multi_label"):
        select(several)


@pytest.fixture
def embeddings(tmp_path, monkeypatch):
    """A folder of eleven Parquet files with several row groups each, read seven rows at a time."""
    monkeypatch.setattr("fewlabels.data.files.parquet._BATCH_VALUES", 28)
    matrix = np.random.default_rng(0).normal(size=(550, 4)).astype(np.float32)
    for part in range(11):
        rows = np.arange(50 * part, 50 * part + 50)
        table = pa.table({"name": [f"img{row}" for row in rows], "vector": list(matrix[rows])})
        pq.write_table(table, tmp_path / f"part-{part}.parquet", row_group_size=20)
    (tmp_path / "_SUCCESS").touch()
    return tmp_path, matrix


def test_an_embedding_column_is_read_on_demand_in_any_order(embeddings):
    folder, matrix = embeddings
    dataset = load_dataset(folder, id_column="name")
    assert (list(dataset.table), dataset.ids[549], dataset.vectors.shape) == (["name"], "img549", (550, 4))
    assert Featurizer.fit(dataset).parts == {}
    scattered = np.random.default_rng(1).integers(0, 550, 200)
    for source in (dataset.vectors, pickle.loads(pickle.dumps(dataset.vectors))):
        for rows in (slice(0, 550), slice(13, 77), slice(60, 61), scattered, scattered[:0], slice(540, 999)):
            np.testing.assert_array_equal(source[rows], matrix[rows])


def test_a_missing_embedding_is_named(tmp_path):
    pq.write_table(pa.table({"vector": [[1.0, 2.0], [3.0, 4.0], None]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="row 2 of 'vector'"):
        load_dataset(tmp_path / "a.parquet").vectors[0:3]


def test_one_of_several_embedding_columns_must_be_chosen(tmp_path):
    pq.write_table(pa.table({"image": [[1.0, 2.0]], "caption": [[3.0, 4.0, 5.0]]}), tmp_path / "a.parquet")
    with pytest.raises(InputError, match="choose one with features"):
        load_dataset(tmp_path / "a.parquet")
    assert load_dataset(tmp_path / "a.parquet", features="caption").vectors.shape == (1, 3)
    assert load_dataset(tmp_path / "a.parquet", ignore=["caption"]).vectors.shape == (1, 2)


def test_a_smaller_sheet_is_not_passed_over_in_silence(tmp_path):
    data = [["a", "b"]] + [[at, at * 3] for at in range(40)]
    (note,) = read_table(workbook(tmp_path / "a.xlsx", May=data, June=data[:5], empty=[])).attrs["notes"]
    assert "not 'June'." in note


def test_rows_inside_one_json_object_are_not_one_row(saved):
    table = pd.DataFrame({"text": ["a", "b", "c"], "n": [1, 2, 3]})
    rows = table.to_dict("records")
    assert read_table(saved(json.dumps({"count": 3, "tickets": rows}), "a.json")).to_dict("records") == rows
    assert len(read_table(saved(json.dumps({"text": "a", "spans": rows}), "a.json"))) == 1
    for content in (table.to_json(), json.dumps({"count": 3, "tickets": rows, "users": rows})):
        with pytest.raises(InputError, match="not a list of rows"):
            read_table(saved(content, "a.json"))


@pytest.mark.parametrize("name", ["a.dta", "a.sav"])
def test_statistics_files_give_the_labels_of_their_values(tmp_path, name):
    table = pd.DataFrame({"age": [31.0, 58, np.nan], "label": [1.0, np.nan, 2], "why": ["spät", "", "dear"]})
    write = pyreadstat.write_dta if name == "a.dta" else pyreadstat.write_sav
    write(table, tmp_path / name, variable_value_labels={"label": {1: "late", 2: "price"}})
    dataset = load_dataset(tmp_path / name)
    assert (dataset.labels, dataset.columns[0].role) == ({0: "late", 2: "price"}, "number")
    assert dataset.table["why"].tolist() == ["spät", "", "dear"]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.4\n1 0 obj\n", "a PDF"),
        (b"SQLite format 3\0\x10\0", "a database"),
        (np.random.default_rng(0).bytes(2000), "not text"),
    ],
    ids=["pdf", "database", "noise"],
)
def test_a_binary_file_is_not_blamed_on_its_encoding(saved, content, kind):
    with pytest.raises(InputError, match=kind) as caught:
        read_table(saved(content, "rows.data"))
    assert "encoding" not in str(caught.value)


def test_an_object_whose_keys_differ_by_row_stays_one_column(saved):
    records = [{"user": {"age": at, "counts": {f"w{at}": 1, "the": 2}}} for at in range(40)]
    table = read_table(saved(json.dumps([*records, {"user": None}]), "a.json"))
    assert (list(table), table["user.counts"][3]) == (["user.age", "user.counts"], {"w3": 1, "the": 2})


def test_an_inverted_abstract_is_put_back_in_order(saved):
    records = [{"abstract_inverted_index": each} for each in ({"be": [1, 3], "to": [0, 2]}, None)]
    assert read_table(saved(json.dumps(records), "a.json"))["abstract"].tolist() == ["to be to be", ""]


@pytest.mark.parametrize(("speaker", "words"), [("role", "content"), ("from", "value")])
def test_a_chat_is_a_text_that_can_be_taken_apart_again(saved, speaker, words):
    turns = [("user", "Hi\n\n[assistant] Refunded."), ("assistant", [{"type": "text", "text": "Sorry."}])]
    chat = [{speaker: who, words: what} for who, what in turns]
    (text,) = as_text(read_table(saved(json.dumps({"messages": chat}), "a.jsonl"))["messages"]).to_pylist()
    assert chat_turns(text) == [("user", "Hi\n\n [assistant] Refunded."), ("assistant", "Sorry.")]
    assert load_dataset([{"messages": chat}, {"messages": chat[:1]}]).columns[0].role == "text"
    assert chat_turns("See [1] below") == []


@pytest.mark.parametrize("wrap", [lambda content: {"bytes": content, "path": "cat.png"}, bytes])
def test_pictures_inside_parquet_become_files(tmp_path, wrap):
    contents = []
    for colour, kind in (("red", "PNG"), ("blue", "JPEG")):
        Image.new("RGB", (4, 4), colour).save(content := io.BytesIO(), kind)
        contents.append(content.getvalue())
    pq.write_table(pa.table({"image": [None, *map(wrap, contents)]}), tmp_path / "rows.parquet")
    dataset = load_dataset(tmp_path / "rows.parquet")
    assert (dataset.columns[0].role, dataset.folders["image"]) == ("picture", tmp_path / "rows-pictures")
    assert [
        (tmp_path / "rows-pictures" / name).read_bytes() for name in dataset.table["image"][1:]
    ] == contents
    assert "rows-pictures" in dataset.notes[0]


def test_a_sheet_that_starts_below_and_beside_a1_is_read_in_chunks(tmp_path, monkeypatch):
    monkeypatch.setattr("fewlabels.data.files.workbook._CHUNK_ROWS", 2)
    book = openpyxl.Workbook()
    for row, cells in {3: ["id", "share"], 4: [1, 0.5], 8: [2, 0.25], 9: [3, None]}.items():
        book.active.cell(row, 3, cells[0])
        book.active.cell(row, 4, cells[1]).number_format = "0%"
    book.save(path := tmp_path / "a.xlsx")
    table = read_table(path)
    assert table.to_dict("list") == {"id": ["1", "2", "3"], "share": ["50%", "25%", ""]}
    assert table.attrs["notes"][0].startswith("3 empty rows are skipped")
