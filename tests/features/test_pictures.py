import io
import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from fewlabels import InputError, Project
from fewlabels.data import load_dataset
from fewlabels.data.files.pictures import (
    UnreadablePicture,
    check_picture,
    open_picture,
    thumbnail,
)
from fewlabels.data.media import list_files
from fewlabels.features import Featurizer, make_pool

RED, WHITE = (255, 0, 0), (255, 255, 255)


def draw(path, shape, seed=0):
    random = np.random.default_rng(seed)
    picture = Image.new("RGB", (96, 80), tuple(random.integers(180, 256, 3).tolist()))
    corner, colour = random.integers(5, 25, 2), tuple(random.integers(0, 120, 3).tolist())
    getattr(ImageDraw.Draw(picture), shape)([*corner.tolist(), *(corner + 50).tolist()], colour)
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path)
    return path


def shapes(folder, n, first=0):
    truth = {f"{i}.png": ("ellipse", "rectangle")[i % 2] for i in range(first, first + n)}
    for i, (name, shape) in enumerate(truth.items(), first):
        draw(folder / name, shape, i)
    return truth


def test_stray_and_hidden_files_are_not_listed(tmp_path):
    for name in (
        "b.JPG",
        "sub/a.webp",
        "Thumbs.db",
        "._b.JPG",
        ".cache/c.png",
        "__MACOSX/d.png",
        "notes.txt",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert list_files(tmp_path) == ["b.JPG", "notes.txt", "sub/a.webp"]


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"a.{suffix}", "RGB") for suffix in ("jpg", "png", "webp", "avif", "bmp", "tiff")),
        *(("a.gif", "P"), ("a.jpg", "CMYK"), ("a.tif", "CMYK"), ("a.png", "RGBA")),
    ],
)
def test_every_format_and_mode_keeps_its_colours(name, mode, tmp_path):
    Image.new("RGB", (30, 20), RED).convert(mode).save(tmp_path / name)
    picture = open_picture(tmp_path / name, 20)
    assert (picture.mode, picture.size) == ("RGB", (30, 20))
    np.testing.assert_allclose(picture.getpixel((9, 9)), RED, atol=4)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("top", [4095, 65535])
def test_deep_grey_is_scaled_and_not_clipped(name, top, tmp_path):
    Image.fromarray(np.uint16([[0, top // 5, top]])).save(tmp_path / name)
    assert np.asarray(open_picture(tmp_path / name, 1))[0, :, 0].tolist() == [0, 51, 255]


@pytest.mark.parametrize("mode", ["RGBA", "LA"])
def test_what_is_transparent_is_white(mode, tmp_path):
    Image.new(mode, (4, 4)).save(tmp_path / "a.png")
    assert open_picture(tmp_path / "a.png", 4).getpixel((0, 0)) == WHITE


def test_a_photograph_is_turned_upright_and_its_thumbnail_has_no_metadata(tmp_path):
    lying, exif = Image.new("RGB", (80, 40), WHITE), Image.Exif()
    lying.paste(RED, (0, 0, 40, 40))
    exif[0x0112], exif[0x010F] = 6, "a camera"
    lying.save(tmp_path / "a.jpg", exif=exif)
    small = Image.open(io.BytesIO(thumbnail(tmp_path / "a.jpg", 40)))
    assert (small.size, dict(small.getexif())) == ((20, 40), {})
    np.testing.assert_allclose([small.getpixel((10, 4)), small.getpixel((10, 36))], [RED, WHITE], atol=12)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_a_large_picture_is_reduced(name, tmp_path):
    Image.new("L", (2400, 1800)).save(tmp_path / name)
    assert 224 <= open_picture(tmp_path / name, 224).height < 3 * 224


@pytest.mark.parametrize("read", [check_picture, lambda path: open_picture(path, 10)])
@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_broken_and_huge_pictures_are_named(read, tmp_path, monkeypatch):
    for name in ("cut.jpg", "cut.png"):
        Image.effect_noise((90, 90), 60).save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:2000])
    (tmp_path / "empty.jpg").touch()
    Image.new("L", (120, 120)).save(tmp_path / "huge.png")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10_000)
    reasons = dict.fromkeys(["cut.jpg", "cut.png", "empty.jpg"], "is damaged")
    for name, reason in (reasons | {"huge.png": "has too many pixels", "gone.png": "is missing"}).items():
        with pytest.raises(UnreadablePicture, match=f"{name} {reason}"):
            read(tmp_path / name)


def test_data_after_a_picture_is_no_damage(tmp_path):
    path = draw(tmp_path / "a.jpg", "ellipse")
    before = open_picture(path, 80)
    path.write_bytes(path.read_bytes() + bytes(50_000))
    check_picture(path)
    assert open_picture(path, 80).tobytes() == before.tobytes()


def test_features_depend_on_the_pixels_alone(dinov2, tmp_path):
    shapes(tmp_path / "first", 3)
    shutil.copy(tmp_path / "first/1.png", draw(tmp_path / "second/ other name.png", "ellipse"))
    first = load_dataset(tmp_path / "first")
    encoder = Featurizer.from_json(Featurizer.fit(first).to_json())
    together, alone = (
        make_pool(dataset, encoder).parts for dataset in (first, load_dataset(tmp_path / "second"))
    )
    assert list(together) == ["picture", "picture_layout"]
    own = load_dataset(tmp_path / "second")
    np.testing.assert_array_equal(make_pool(own, Featurizer.fit(own)).parts["picture"], alone["picture"])
    for part, features in together.items():
        np.testing.assert_array_equal(features[1], alone[part][0])
        assert features[0] @ features[1] < 0.95


def test_a_folder_is_learnt_and_found_again_after_a_move(dinov2, tmp_path):
    truth = shapes(tmp_path / "photos", 16)
    project = Project.create(tmp_path / "photos", tmp_path / "project")
    project.tell({row: truth[row] for row in project.ask(6).ids})
    assert project.predict()["label"].to_dict() == truth

    (tmp_path / "photos").rename(tmp_path / "moved")
    shutil.rmtree(tmp_path / "project" / "cache")
    project = Project.open(tmp_path / "project")
    for needs_them in project.prepare, lambda: project.picture_paths(["3.png"]):
        with pytest.raises(InputError, match=r"not in .*photos: .*set_picture_folder"):
            needs_them()
    with pytest.raises(InputError, match="lacks the pictures"):
        project.set_picture_folder(tmp_path / "project")
    project.set_picture_folder(tmp_path / "moved")
    assert project.picture_paths(["3.png"]) == {"picture": [tmp_path.resolve() / "moved" / "3.png"]}
    more = shapes(tmp_path / "more", 2, first=16)
    project.append(tmp_path / "more")
    assert project.predict()["label"].to_dict() == truth | more


def test_a_replaced_picture_is_seen_anew_and_loses_its_answer_unless_it_was_only_resaved(dinov2, tmp_path):
    photos = tmp_path / "photos"
    truth = shapes(photos, 10)
    project = Project.create(photos, tmp_path / "project", labels=dict(list(truth.items())[:7]))
    assert project.predict()["label"].to_dict() == truth
    for name in ("0.png", "8.png"):
        shutil.copy(photos / "1.png", photos / name)
    Image.open(photos / "2.png").resize((192, 160)).save(photos / "2.png")
    with pytest.warns(UserWarning, match=r"lose their answers: '0.png'\.$"):
        predicted = project.predict()
    assert predicted["label"].to_dict() == truth | {"0.png": "rectangle", "8.png": "rectangle"}
    assert predicted["label_source"][["0.png", "2.png"]].tolist() == ["model", "imported"]

    project.tell({"0.png": "rectangle"})
    (photos / "0.png").touch()
    assert Project.open(tmp_path / "project").predict()["label_source"]["0.png"] == "person"


def test_a_missing_picture_gets_no_guess_from_the_project_or_its_model(dinov2, tmp_path):
    truth = list(shapes(tmp_path, 8).values())
    pd.DataFrame({"photo": [f"{i}.png" for i in range(8)]}).to_csv(rows := tmp_path / "rows.csv", index=False)
    (tmp_path / "7.png").unlink()
    project = Project.create(rows, tmp_path / "project", labels=dict(enumerate(truth[:5])))
    (tmp_path / "6.png").unlink()  # the project has seen this one, and its model on new rows has not
    assert project.predict()["label"].dropna().tolist() == truth[:7]
    assert project.predict().loc[7].dropna().to_dict() == {"label_source": "unreadable"}
    assert project.model().predict_frame(rows)["label_source"].tolist() == 6 * ["model"] + 2 * ["unreadable"]


def test_a_table_keeps_the_rows_of_unreadable_pictures_beside_its_text(dinov2, minilm, tmp_path):
    truth = shapes(tmp_path / "img", 8)
    (tmp_path / "img/2.png").write_text("not a picture", encoding="utf-8")
    paths = [*(f"img/{i}.png" for i in range(7)), ""]
    texts = [
        f"Here is a drawing of one dark {shape}, number {i} of the set"
        for i, shape in enumerate(truth.values())
    ]
    pd.DataFrame({"photo": paths, "remark": texts}).to_csv(tmp_path / "rows.csv", index=False)
    project = Project.create(
        tmp_path / "rows.csv", tmp_path / "project", labels={0: "ellipse", 1: "rectangle"}
    )
    assert "Skipped 1 of the pictures" in project.notes[-1]
    assert "2.png is damaged" in project.notes[-1]
    predicted = project.predict()
    assert predicted["label"].drop(2).tolist() == [
        shape for at, shape in enumerate(truth.values()) if at != 2
    ]
    assert predicted.loc[2].dropna().to_dict() == {"label_source": "unreadable"}
    assert project.picture_paths([7]) == {"photo": [None]}

    (tmp_path / "img").rename(tmp_path / "elsewhere")
    project.set_picture_folder(tmp_path / "elsewhere")
    assert project.picture_paths([0])["photo"][0].is_file()
