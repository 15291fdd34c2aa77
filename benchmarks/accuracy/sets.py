"""The sets on which the constants are fitted, and those that are kept out of the fit."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits

FITTED = (
    *("tabular/satimage", "tabular/adult", "tabular/pendigits", "tabular/spambase", "tabular/car"),
    *("tabular/mammography", "tabular/led24", "tabular/connect_4", "tabular/krkopt", "tabular/shuttle"),
    *("regression/abalone", "regression/kin8nm", "regression/pol", "uci/australian", "uci/flare"),
    *("text/trec6", "text/banking77", "text/sms_spam", "text/tweet_sentiment", "screening/bannach_brown"),
)
HELD_OUT = (
    *("tabular/phoneme", "tabular/segment", "tabular/coil2000", "tabular/wine_quality_red"),
    *("regression/cal_housing", "regression/cpu_act", "digits"),
    *("text/newsgroups4", "text/tweet_emotion", "hints/stance", "screening/kitchenham"),
)
# Sets of numbers also serve as sets of classes, cut at these quantiles.
CUTS = {
    "regression/abalone": (0.33, 0.67),
    "regression/kin8nm": (0.5,),
    "regression/pol": (0.7,),
    "regression/cal_housing": (0.4, 0.7, 0.9),
    "regression/cpu_act": (0.1, 0.5),
}


def read_numbers(data: Path, name: str) -> tuple[pd.DataFrame, Any]:
    """The rows, and their labels as the file has them."""
    if name == "digits":
        return load_digits(return_X_y=True, as_frame=True)
    rows = pd.read_csv(data / f"{name}.csv.gz", keep_default_na=False)
    labels = rows.pop("label")
    return rows.drop(columns=["hint", "hint_confidence"], errors="ignore"), labels


def read_classes(data: Path, name: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows, and a rows × classes mask of their labels."""
    rows, labels = read_numbers(data, name)
    if name in CUTS:
        labels = np.digitize(labels, np.quantile(labels, CUTS[name]), right=True)
    return rows, pd.get_dummies(labels).to_numpy()
