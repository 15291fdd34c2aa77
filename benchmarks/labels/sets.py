"""The public data sets, and how to read them."""

import tarfile
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MultiLabelBinarizer

TEXT = ("trec6", "sms_spam", "banking77", "newsgroups4", "tweet_sentiment", "tweet_emotion", "stance")
# Every other name in alphabetical order. Defaults are chosen on the first half, and checked on the second.
TUNING_TABLES = (
    *("adult", "ann_thyroid", "banana", "car", "coil2000", "diabetes", "hill_valley_with_noise", "krkopt"),
    *("mammography", "mfeat_morphological", "pendigits", "satimage", "shuttle", "spambase", "titanic"),
    *("vowel", "xd6"),
)
HELD_OUT_TABLES = (
    *("analcatdata_authorship", "balance_scale", "breast_w", "clean2", "connect_4", "fars", "kddcup"),
    *("led24", "mfeat_fourier", "mofn_3_7_10", "phoneme", "segment", "soybean", "tic_tac_toe", "twonorm"),
    *("wine_quality_red", "yeast"),
)
TABLES = TUNING_TABLES + HELD_OUT_TABLES
LANGUAGES = ("sib_eng", "sib_deu", "sib_zho", "sib_arb")
PICTURES = ("cifar10", "signs")
UCI = ("australian", "cleve", "corral", "crx", "flare", "glass2", "heart", "hepatitis", "vote")
MULTI_LABEL = ("rcv1_4", "reuters21578")

SETS_OF = {"text": TEXT, "tables": TABLES, "languages": LANGUAGES, "pictures": PICTURES}
_FOLDERS = {"text": "text", "tables": "tabular", "languages": "languages", "pictures": "images"}
# Embedding is most of the cost, so all seeds split one random part of a set.
_EMBEDDED_ROWS = {"text": 3000, "pictures": 1500, "newsgroups4": 1000}


def kind_of(name: str) -> str:
    return "tables" if name in UCI else next((kind for kind, sets in SETS_OF.items() if name in sets), "text")


@cache
def read_set(data: Path, name: str) -> tuple[Any, np.ndarray, list[str]]:
    """The rows in the file's order, a rows × classes mask of their labels, and the classes' names."""
    if name == "rcv1_4":
        path = str(data / "text" / "rcv1_4.svm.gz")
        rows, answers = load_svmlight_file(path, multilabel=True, n_features=47236, zero_based=False)
    else:
        folder = data / ("uci" if name in UCI else "hints" if name == "stance" else _FOLDERS[kind_of(name)])
        rows = pd.read_csv(folder / f"{name}.csv.gz", keep_default_na=False, dtype={"label": str})
        kept = np.random.default_rng(0).permutation(len(rows))[
            : _EMBEDDED_ROWS.get(name, _EMBEDDED_ROWS.get(kind_of(name)))
        ]
        rows = rows.iloc[np.sort(kept)].reset_index(drop=True)
        rows = rows.drop(columns=["hint", "hint_confidence"], errors="ignore")
        answers = rows.pop("label").str.split("|")
        if name in PICTURES:
            rows["image"] = [
                str(Path(_unpacked(folder / f"{name}.tar.gz").name, path)) for path in rows["image"]
            ]
    binarizer = MultiLabelBinarizer()
    return rows, binarizer.fit_transform(answers).astype(bool), [str(one) for one in binarizer.classes_]


@cache
def _unpacked(archive: Path) -> TemporaryDirectory:
    folder = TemporaryDirectory()
    with tarfile.open(archive) as files:
        files.extractall(folder.name, filter="data")
    return folder
