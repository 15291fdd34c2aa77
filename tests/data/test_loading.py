import json

import dask.array as da
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from fewlabels import InputError, select, simulate
from fewlabels.data import as_given, load_dataset, match_labels, positions_of
from fewlabels.features import Featurizer

MATRIX = np.arange(12.0).reshape(4, 3)


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return MATRIX


@pytest.mark.parametrize(
    "data",
    [
        MATRIX.tolist(),
        list(MATRIX),
        Tensor(),
        MATRIX.astype(int),
        sparse.coo_array(MATRIX),
    ],
)
def test_matrices_in_any_form(data, features):
    np.testing.assert_array_equal(features(data), MATRIX)


def test_matrices_are_neither_copied_nor_computed():
    def never(block):
        raise AssertionError("computed")

    lazy = da.zeros((10, 3), chunks=5).map_blocks(never, meta=np.empty((0, 0)))
    for data in (MATRIX, sparse.csr_matrix((100_000, 1_000_000)), lazy):
        dataset = load_dataset(data)
        assert dataset.vectors is data
        assert Featurizer.fit(dataset).parts == {}


@pytest.mark.parametrize("wrap", [list, tuple, np.array, pd.Series, pd.Index, pa.array])
def test_strings_in_any_container_are_texts(wrap):
    dataset = load_dataset(wrap(["1", "2", "1"]))
    assert ([column.role for column in dataset.columns], dataset.given([2, 1])) == (["text"], ["1", "2"])


def test_tables_in_any_form(tickets, features):
    for data in (
        tickets.to_dict("records"),
        tickets.to_numpy().tolist(),
        pa.table(tickets),
        tickets.convert_dtypes(),
    ):
        np.testing.assert_allclose(features(data), features(tickets), atol=1e-6)


def test_a_dataframe_of_odd_dtypes_and_names_is_read_and_left_unchanged(features):
    table = pd.DataFrame(
        {
            0: pd.array([1, None, 3, 4], "Int64"),
            ("a", 1): pd.array([True, None, False, True], "boolean"),
            2.5: ["x", 1, None, b"y"],
            "parts": [["a", "b"], [], None, {"k": 1}],
            "zone": pd.to_datetime(["2024-01-01", "2024-06-01", None, "2023-01-01"]).tz_localize(
                "Europe/Berlin"
            ),
            "month": pd.period_range("2024-01", periods=4, freq="M"),
            "half": np.array([1, 2, np.inf, 4], np.float16),
            "bins": pd.cut([1, 2, 3, 4], 2),
        }
    )
    before = table.copy()
    assert np.isfinite(features(table)).all()
    assert "left out" not in {column.role for column in load_dataset(table).columns}
    pd.testing.assert_frame_equal(table, before)


def test_a_dataframe_of_floats_never_goes_through_text(features, monkeypatch):
    monkeypatch.setattr("fewlabels.data.files.cells._cell_text", None)
    assert features(pd.DataFrame(np.random.default_rng(0).normal(size=(30_000, 3)))).shape == (30_000, 3)


def test_ids_come_from_the_column_or_the_index_or_the_position(saved):
    table = pd.DataFrame({"key": ["k1", "k2"], "x": [0.5, 1.5]})
    assert (load_dataset(table).ids.tolist(), load_dataset(table).default_ids) == ([0, 1], True)
    assert (load_dataset(table[::-1]).ids.tolist(), load_dataset(table[::-1]).default_ids) == ([1, 0], False)
    assert (
        load_dataset(table.set_index("key")).ids.tolist()
        == load_dataset(table, id_column="Key").ids.tolist()
        == ["k1", "k2"]
    )
    assert (
        load_dataset(table.set_axis(pd.to_datetime(["2024-01-01", "2024-01-02"])))
        .ids[0]
        .startswith("2024-01-01")
    )
    assert load_dataset(saved("id,x\n17,1\n4.0,2\n"), id_column="id").ids.tolist() == [17, 4]


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (pd.DataFrame({"x": [1, 2]}, index=["a", "a"]), {}, "'a' is repeated.*reset_index"),
        (pd.DataFrame({"id": [5, 5]}), {"id_column": "id"}, "5 is repeated"),
        (pd.DataFrame({"id": ["a", None]}), {"id_column": "id"}, "row 1 .* has no id"),
        (pd.DataFrame({"category": [1]}), {"label_column": "catgory"}, "did you mean 'category'"),
        (pd.DataFrame({"x": [1]}), {"use": "x", "ignore": "x"}, "both used and ignored"),
        (pd.DataFrame({"x": [1]}), {"features": MATRIX}, "4 rows of features for 1"),
        (pd.DataFrame({"x": [1]}), {"features": "x"}, "column 'x' holds no embeddings"),
        (MATRIX, {"id_column": "id"}, "a matrix has no column"),
        (np.zeros(3), {}, "shape"),
        (np.zeros((2, 2, 2)), {}, "shape"),
        (np.zeros((2, 2), complex), {}, "real numbers"),
        ([[1, 2], [3]], {}, "one length"),
        ([], {}, "no rows"),
        (None, {}, "cannot be a NoneType"),
    ],
)
def test_bad_data(data, options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(data, **options)


def test_own_features_stand_for_the_columns(tmp_path):
    table = pd.DataFrame({"caption": list("abab"), "size": [1.5, 2, 3, 4]})
    np.save(tmp_path / "a.npy", MATRIX)
    for data, own in [(table, MATRIX), (table, tmp_path / "a.npy"), (table.assign(v=list(MATRIX)), "v")]:
        dataset = load_dataset(data, features=own)
        np.testing.assert_array_equal(dataset.vectors, MATRIX)
        assert (list(dataset.table), Featurizer.fit(dataset).parts) == (["caption", "size"], {})
    assert Featurizer.fit(load_dataset(table, features=MATRIX, use=["size"])).parts == {"columns": 1}


def test_an_earlier_export_gives_neither_guesses_nor_confidence(saved):
    export = "x,row_id,label,label_source,confidence\n"
    export += "1.5,0,bug,person,1\n2.5,1,bug,model,0.7\n3,2,fee,imported,1\n"
    dataset = load_dataset(saved(export))
    assert dataset.labels == {0: "bug", 2: "fee"}
    assert Featurizer.fit(dataset).parts == {"columns": 1}


def test_a_pipeline_gets_the_rows_as_given_but_never_their_labels(saved):
    table = pd.DataFrame({0: [1.5, 2.5], "label": ["a", None], "kind": ["u", "v"]}, index=["p", "q"])
    dataset = load_dataset(table)
    pd.testing.assert_frame_equal(dataset.given([1]), table.drop(columns="label")[1:])
    assert list(as_given(dataset.table, json.loads(json.dumps(dataset.given_form)))) == [0, "kind"]
    from_file = load_dataset(saved("x;kind;label\n1,5;u;a\n2,5;v;\n")).given([0, 1])
    assert from_file.to_dict("list") == {"x": [1.5, 2.5], "kind": ["u", "v"]}


def test_labels_are_matched_by_id_whatever_their_order():
    ids = pd.Index(["c", "a", "b"])
    expected = {0: -1, 2: "NA"}
    for labels in ({"b": "NA", "c": -1, "a": None}, pd.Series(["NA", -1], ["b", "c"]), [-1, np.nan, "NA"]):
        assert match_labels(labels, ids) == expected
    assert match_labels([["x"], None, []], ids) == {0: ["x"], 2: []}
    assert positions_of(pd.Index([17, 4]), ["4", np.int64(17)]).tolist() == [1, 0]
    assert positions_of(pd.Index(["007", "7"]), [7]).tolist() == [1]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({5: "a"}, "no row has the id 5"),
        ({-1: "a"}, "no row has the id -1"),
        (["a"], "1 labels for 2 rows"),
        (pd.Series(["a", "b"], [0, 0]), "twice"),
        ("ab", "cannot be a str"),
    ],
)
def test_bad_labels(labels, message):
    with pytest.raises(InputError, match=message):
        match_labels(labels, pd.RangeIndex(2))


def test_select_and_simulate_read_a_typed_column_as_one_class(saved):
    path = saved(
        "x,label\n" + "".join(f"{at % 7 / 3},{label}\n" for at, label in enumerate(["Bug", "bug "] * 9))
    )
    with pytest.raises(InputError, match="every row has the same label"):
        simulate(path)
    path = saved(path.read_text(encoding="utf-8") + "0.5,\n")
    assert "cold start" in select(path, n=1, strategy="margin").notes[0]


def test_the_labels_are_never_also_a_feature(saved):
    table = pd.DataFrame({"x": [1.5, 2, 3, 4], "label": [0, 1, 0, 1]})
    dataset = load_dataset(table, use=list(table))
    assert (len(dataset.labels), Featurizer.fit(dataset).parts) == (4, {"columns": 1})
    assert load_dataset(table, like=load_dataset(table, roles={"label": "category"}).schema).labels == {}
    own = saved(pd.DataFrame(MATRIX).assign(label=table["label"]).to_csv())
    np.testing.assert_array_equal(load_dataset(table, features=own).vectors, MATRIX)


def test_arrow_strings_are_read_as_any_other(features):
    table = pd.DataFrame({"x": ["1,5", "1,250", "7"], "weight": ["3 kg", "4 kg", "6 kg"]})
    np.testing.assert_array_equal(features(table.convert_dtypes(dtype_backend="pyarrow")), features(table))
