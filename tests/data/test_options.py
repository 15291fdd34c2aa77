"""Roles, hints and pictures, and the record that carries them to later rows."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from fewlabels import InputError
from fewlabels.data import DataOptions, Schema, load_dataset
from fewlabels.data.files import AmbiguousInput
from fewlabels.errors import naming_flags

TEXTS = [f"my card number {at} does not work abroad" for at in range(40)]
GUESSES = ["bug", "fee", "", "fee"] * 10


def roles(dataset):
    return {column.name: column.role for column in dataset.columns}


def stored(dataset):
    return Schema.from_plain(json.loads(json.dumps(dataset.schema.to_plain())))


def save_pictures(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(folder / name)
    return folder


def test_a_stated_role_wins():
    table = pd.DataFrame({"Q3": ["tea", "water"] * 20, "zip": [10115, 80331] * 20, "id": range(40)})
    dataset = load_dataset(table, roles={"q3": "Text", "zip": "category", "id": "number"})
    assert roles(dataset) == {"Q3": "text", "zip": "category", "id": "number"}
    assert roles(load_dataset(["a", "b"], roles={"text": "category"})) == {"text": "category"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"roles": {"text": "prose"}}, "roles cannot be 'prose'"),
        ({"roles": {"txet": "text"}}, "did you mean 'text'"),
        ({"role": {}}, "did you mean 'roles'"),
        ({"hint_column": "gpt", "use": "gpt"}, "both a feature and a hint"),
        ({"hint_column": "gpt", "label_column": "gpt"}, "both a hint and the labels"),
        ({"hint_confidence": "gpt"}, "one column for each hint_column"),
        ({"hint_column": "gpt", "hint_confidence": "text"}, "column of numbers"),
        ({"roles": {"text": "picture"}}, "give their folder as picture_folder"),
        ({"date_order": "ydm"}, "give one of 'dmy', 'mdy'"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        load_dataset(pd.DataFrame({"text": TEXTS, "gpt": GUESSES}), DataOptions.of(arguments))


def test_hints_are_no_features(saved):
    table = pd.DataFrame({"text": TEXTS, "gpt": GUESSES, "p": ["90%", "55%"] * 20, "rule": "bug"})
    path = saved(table.to_csv(index=False))
    dataset = load_dataset(path, hint_column=["GPT", "rule"], hint_confidence=["p", None])
    assert roles(dataset) == {"text": "text", "gpt": "hint", "p": "hint", "rule": "hint"}
    assert dataset.hint_cells["gpt"].head(3).to_dict("index") == {
        0: {"hint": "bug", "confidence": 0.9},
        1: {"hint": "fee", "confidence": 0.55},
        3: {"hint": "fee", "confidence": 0.55},
    }
    assert np.isnan(dataset.hint_cells["rule"]["confidence"]).all()
    later = load_dataset(table[["text", "gpt"]], like=stored(dataset))
    assert (list(later.hint_cells), roles(later)) == (["gpt"], {"text": "text", "gpt": "hint"})


def test_the_hints_of_an_export_are_hints_again():
    export = pd.DataFrame({"text": TEXTS, "row_id": range(40), "label": "", "hint_rules": GUESSES})
    dataset = load_dataset(export.assign(hint_rules_confidence=np.linspace(0, 1, 40)))
    assert list(dataset.hint_cells) == ["rules"]
    assert [name for name, role in roles(dataset).items() if role == "hint"] == [
        "hint_rules",
        "hint_rules_confidence",
    ]


def test_earlier_answers_are_offered_as_hints():
    with naming_flags():
        notes = load_dataset(pd.DataFrame({"text": TEXTS, "category": GUESSES})).notes
    assert "--hint-column 'category'" in notes[0]


def test_later_rows_keep_the_first_rows_columns_but_not_their_layout(saved):
    first = load_dataset(
        saved("x\nkey;Body;kind\n07;für dich;a\n08;spät;b\n".encode("cp1252")),
        **{"id_column": "key", "label_column": "kind", "roles": {"body": "text"}},
        **{"encoding": "cp1252", "header_row": 2, "separator": ";"},
    )
    later = load_dataset(saved("body,KEY,extra\nfür uns,9,1.5\n", "later.csv"), like=stored(first))
    assert (later.ids.tolist(), later.table["Body"].tolist()) == (["9"], ["für uns"])
    assert roles(later) == {"Body": "text", "key": "id", "extra": "left out"}
    assert load_dataset(["just a text"], like=stored(first)).default_ids
    with pytest.raises(InputError, match="lack 'Body'"):
        load_dataset(pd.DataFrame({"key": [1], "other": ["a"]}), like=stored(first))


def test_a_folder_of_pictures(tmp_path):
    folder = save_pictures(tmp_path / "photos", "cat/1.jpg", "dog/1.png", "loose.png")
    (folder / "Thumbs.db").write_text("x")
    (folder / "cat/broken.jpg").write_text("x")
    dataset = load_dataset(folder)
    assert dataset.ids.tolist() == ["cat/1.jpg", "dog/1.png", "loose.png"]
    assert roles(dataset) == {"picture": "picture", "folder": "left out"}
    assert dataset.folders == {"picture": folder.resolve()}
    assert ["cat/broken.jpg" in dataset.notes[0], "hint_column 'folder'" in dataset.notes[1]] == [True, True]
    assert load_dataset(folder, label_column="folder").labels == {0: "cat", 1: "dog"}
    assert load_dataset(folder, hint_column="folder").hint_cells["folder"]["hint"].tolist() == ["cat", "dog"]


def test_later_pictures_are_found_from_the_first_folder(tmp_path):
    first = load_dataset(save_pictures(tmp_path / "photos", "1.jpg"))
    inside = load_dataset(save_pictures(tmp_path / "photos/june", "1.jpg"), like=stored(first))
    outside = load_dataset(save_pictures(tmp_path / "more", "2.jpg"), like=stored(first))
    assert (inside.ids.tolist(), outside.ids.tolist()) == (["june/1.jpg"], ["2.jpg"])
    for later in (inside, outside):
        assert (first.folders["picture"] / later.table["picture"][0]).is_file()


def test_a_column_of_paths_finds_its_folder_or_asks(tmp_path, saved):
    path = saved("image,label\n1.jpg,cat\n2.jpg,\n")
    with pytest.raises(InputError, match=r"such as '1.jpg'.*picture_folder"):
        roles(load_dataset(path))
    save_pictures(tmp_path / "small", "1.jpg", "2.jpg")
    dataset = load_dataset(path, id_column="image")
    assert (roles(dataset)["image"], dataset.ids[0]) == ("picture", "1.jpg")
    assert dataset.folders == {"image": (tmp_path / "small").resolve()}
    save_pictures(tmp_path / "large", "1.jpg", "2.jpg")
    with pytest.raises(AmbiguousInput) as caught:
        load_dataset(path)
    words, arguments = pickle.loads(pickle.dumps(caught.value)).choices[0]
    assert load_dataset(path, **arguments).folders["image"].name == words == "large"


def test_names_of_missing_pictures_are_no_features():
    dataset = load_dataset(pd.DataFrame({"text": TEXTS, "file": ["cat.jpg", "dog.jpg"] * 20}))
    assert roles(dataset)["file"] == "left out"
    assert "picture_folder" in dataset.notes[0]


def test_pictures_in_an_unread_format_are_counted_or_refused(tmp_path, saved):
    names = [saved("x", f"IMG_{at}.HEIC").name for at in range(8)]
    for data in (tmp_path, pd.DataFrame({"photo": [str(tmp_path / name) for name in names]})):
        with pytest.raises(InputError, match=r"HEIC.*is not read.*save them as JPEG"):
            roles(load_dataset(data))
    (note,) = load_dataset(save_pictures(tmp_path, "a.png")).notes
    assert all(words in note for words in ("8 of the pictures", "is in the HEIC format", "JPEG"))


def test_a_linked_folder_of_pictures_is_read_once(tmp_path):
    folder = save_pictures(tmp_path / "photos", "dog/1.png")
    (folder / "cat").symlink_to(save_pictures(tmp_path / "elsewhere", "1.png"))
    (folder / "best").symlink_to(folder / "dog")
    (folder / "cat/loop").symlink_to(tmp_path / "elsewhere")
    assert load_dataset(folder).ids.tolist() == ["cat/1.png", "dog/1.png"]


def test_one_picture_is_a_row(tmp_path):
    first = load_dataset(save_pictures(tmp_path / "photos", "1.jpg"))
    later = load_dataset(save_pictures(tmp_path, "2.jpg", "3.jpg") / "2.jpg", like=stored(first))
    assert later.ids.tolist() == ["2.jpg"]
    assert (first.folders["picture"] / later.table["picture"][0]).is_file()
