"""The plot data of `what_if`, which the scripts in `templates/assets/` read."""

from typing import Any, NotRequired, TypedDict

from auditfolio.findings import Cell


class ExportedModel(TypedDict):
    """A trained model for `models.js`. Its margin is slope × form(encoding(row)) + intercept."""

    # The lowest prediction. Only a regression model has one.
    floor: NotRequired[float]
    # The preprocessing, and the fitted parameters. The other keys of each depend on its `kind`.
    encoding: dict[str, Any]
    form: dict[str, Any]
    slope: float
    intercept: float


class WhatIfPlot(TypedDict, total=False):
    """How the browser scores a changed case with one model.

    It has one of `model`, `parts` and `members` if the model may be published, and otherwise `scores` and
    `curves`. It is empty for a whole multiclass model that is not published.
    """

    # A model with one output.
    model: ExportedModel
    # A whole multiclass model: the one-vs-rest model of each class.
    parts: list[ExportedModel]
    # A set of classes: their indices in the whole model's `parts`.
    members: list[int]
    # Each case's score.
    scores: list[float]
    # The ICE curves, with shape (features, cases, the `values` of that feature's control).
    curves: list[list[list[float]]]
    # The decisions that go with `scores` and `curves`, for a model whose decisions follow no threshold.
    flagged: list[bool]
    flagged_curves: list[list[list[bool]]]


class Control(TypedDict):
    """The values that the tool offers for one feature."""

    # The values as the model takes them, with None for a missing value; and the same as they are shown.
    values: list[float | None]
    cells: list[Cell]
    feature: str
    # The code of each common level of a category. Empty for a number.
    codes: dict[str, int]


class WhatIfTablePlot(TypedDict):
    """The plot of the table's artifact. In a multiclass task, only a class's run has the optional keys."""

    # One for each feature, in order.
    controls: NotRequired[list[Control]]
    # The cases' values, with shape (cases, features). None is a missing value.
    people: NotRequired[list[list[float | None]]]
    # The interpretable baselines, by name.
    baselines: dict[str, WhatIfPlot]
