"""The sets on which the constants are fitted, and those that are kept out of the fit."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

from benchmarks.labels.sets import HELD_OUT_TABLES, TUNING_TABLES, read_set

FITTED = (
    *TUNING_TABLES,
    *("abalone", "kin8nm", "pol", "australian", "flare", "bannach_brown"),
    *("trec6", "banking77", "sms_spam", "tweet_sentiment"),
)
HELD_OUT = (
    *HELD_OUT_TABLES,
    *("cal_housing", "cpu_act", "digits", "kitchenham", "newsgroups4", "tweet_emotion", "stance"),
)
EASY = ("pendigits", "shuttle", "pol", "car", "mammography", "sms_spam", "segment", "digits")
MULTI_LABEL = ("rcv1_4", "reuters21578")
SCREENING = ("bannach_brown", "kitchenham")
# These long texts are read by the words encoder, which saves hours of embedding.
AS_WORDS = (*SCREENING, "newsgroups4", "reuters21578")
# The sets of numbers also serve as sets of classes, cut at these quantiles.
NUMBERS = {
    "abalone": (0.33, 0.67),
    "kin8nm": (0.5,),
    "pol": (0.7,),
    "cal_housing": (0.4, 0.7, 0.9),
    "cpu_act": (0.1, 0.5),
}


def read_numbers(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, and a column of their labels."""
    rows = pd.read_csv(data / "regression" / f"{name}.csv.gz", keep_default_na=False)
    return rows.drop(columns="label"), rows[["label"]].to_numpy(float)


def read_classes(data: Path, name: str) -> tuple[Any, np.ndarray]:
    """The rows, and a rows × classes mask of their labels."""
    if name in NUMBERS:
        rows, values = read_numbers(data, name)
        labels = np.digitize(values[:, 0], np.quantile(values, NUMBERS[name]), right=True)
    elif name in SCREENING:
        rows = pd.read_csv(data / "screening" / f"{name}.csv.gz", keep_default_na=False)
        labels = rows.pop("label")
    elif name == "digits":
        rows, labels = load_digits(return_X_y=True, as_frame=True)
    else:
        return read_set(data, name)[:2]
    return rows, pd.get_dummies(labels).to_numpy()
