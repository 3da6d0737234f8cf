"""The plot data of `performance`. It is empty in other tasks, and where it is withheld or unavailable."""

from typing import TypedDict


class CurvesPlot(TypedDict):
    """The ROC and precision-recall curves of a binary task, or of one class against the rest.

    Each list has a point for each band of scores, from the highest threshold down.
    """

    true_positive_rate: list[float]
    false_positive_rate: list[float]
    precision: list[float]


class ConfusionMatrixPlot(TypedDict):
    """The confusion matrix of a whole multiclass model."""

    # The real and the predicted classes. None stands for those that are pooled, or that the table lacks.
    actual: list[str | None]
    picked: list[str | None]
    # Weighted counts of rows, with shape (len(actual), len(picked)).
    counts: list[list[float]]
