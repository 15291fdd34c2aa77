"""The public data sets, and how to read them."""

from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_svmlight_file
from sklearn.preprocessing import MultiLabelBinarizer

TEXT = ("trec6", "sms_spam", "banking77", "newsgroups4")
TABLES = (
    *("adult", "mammography", "pendigits", "phoneme", "satimage", "segment", "spambase"),
    *("car", "coil2000", "connect_4", "krkopt", "led24", "shuttle", "wine_quality_red"),
)
UCI = ("australian", "cleve", "corral", "crx", "flare", "glass2", "heart", "hepatitis", "vote")
MULTI_LABEL = ("rcv1_4", "reuters21578")


def kind_of(name: str) -> str:
    return "tables" if name in TABLES + UCI else "text"


@cache
def read_set(data: Path, name: str) -> tuple[Any, np.ndarray, list[str]]:
    """The rows as they stand in the file, a rows × classes mask of their labels, and the classes' names."""
    if name == "rcv1_4":
        path = str(data / "text" / "rcv1_4.svm.gz")
        rows, answers = load_svmlight_file(path, multilabel=True, n_features=47236, zero_based=False)
    else:
        folder = "uci" if name in UCI else "tabular" if name in TABLES else "text"
        rows = pd.read_csv(data / folder / f"{name}.csv.gz", keep_default_na=False, dtype={"label": str})
        answers = rows.pop("label").str.split("|")
    binarizer = MultiLabelBinarizer()
    return rows, binarizer.fit_transform(answers).astype(bool), [str(one) for one in binarizer.classes_]
