"""Krippendorff's alpha: how far people agree beyond chance, whoever answered which rows.

With the squared distance between answers as their difference, it is one less the ratio of the variance
within rows to that of all answers. That is the nominal alpha for one class and the interval alpha for
numbers. Two sets of classes differ by the number of classes that only one of them has.
"""

import statistics
from collections import Counter
from collections.abc import Sequence

from fewlabels.answers.task import Answer, Task


def krippendorff_alpha(rows: Sequence[Sequence[Answer]], task: Task) -> float | None:
    """Each row has two answers or more. None where all answers are the same, since chance explains that."""
    squares = _squares_of_classes if task.has_classes else _squares_of_numbers
    everything = [answer for row in rows for answer in row]
    if len(set(everything)) < 2:
        return None
    within = sum(squares(row) * len(row) / (len(row) - 1) for row in rows if len(set(row)) > 1)
    return 1 - within / squares(everything) * (len(everything) - 1) / len(everything)


def _squares_of_classes(answers: Sequence[Answer]) -> float:
    """The sum of squared distances from the mean, with a coordinate of 0 or 1 for each class."""
    counts = Counter(number for answer in answers for number in answer)
    return sum(count * (1 - count / len(answers)) for count in counts.values())


def _squares_of_numbers(answers: Sequence[Answer]) -> float:
    mean = statistics.fmean(number for (number,) in answers)
    return sum((number - mean) ** 2 for (number,) in answers)
