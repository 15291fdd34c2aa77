"""Simulated people who err. It imports neither fewlabels nor a peer."""

import numpy as np

NAMES = ("ana", "bo", "cy", "di", "ed")
ACCURACIES = {"ordinary": (0.95, 0.93, 0.90, 0.88, 0.85), "uneven": (0.98, 0.95, 0.90, 0.70, 0.40)}


class Team:
    """Every person's answer to every row, fixed beforehand, so a person who is asked again repeats it.

    Half of a person's errors go to a class of their own habit. With a `hardness` for each row, errors gather
    on the hard rows, and there half of them go to one class for everybody, so people are wrong together.
    """

    def __init__(self, kind: str, truth: np.ndarray, seed: int, hardness: np.ndarray | None = None) -> None:
        rng = np.random.default_rng([seed, 23])
        classes, true = np.unique(truth, return_inverse=True)
        self.accuracy = dict(zip(NAMES, rng.permutation(ACCURACIES[kind]).tolist(), strict=True))
        self.answers: dict[str, np.ndarray] = {}

        def any_other() -> np.ndarray:
            return (true + rng.integers(1, len(classes), len(true))) % len(classes)

        tempting = any_other()
        for name, accuracy in self.accuracy.items():
            habit = rng.integers(len(classes)) if hardness is None else tempting
            slips = np.where((rng.random(len(true)) < 0.5) & (true != habit), habit, any_other())
            errs = rng.random(len(true)) < _error_rates(1 - accuracy, hardness)
            self.answers[name] = classes[np.where(errs, slips, true)]

    def answer(self, name: str, rows: list[int]) -> dict[int, object]:
        return dict(zip(rows, self.answers[name][rows].tolist(), strict=True))


def _error_rates(mean: float, hardness: np.ndarray | None) -> np.ndarray | float:
    """The odds of an error grow twentyfold from the easiest row to the hardest, and the mean rate stays."""
    if hardness is None:
        return mean
    odds = 20.0 ** (hardness.argsort().argsort() / len(hardness))
    for _ in range(50):
        odds *= mean / np.mean(odds / (1 + odds))
    return odds / (1 + odds)
