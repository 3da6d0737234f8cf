"""Binary classification: decide which rows are positive, and how the site names the two outcomes."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.column import Column, binary_column
from auditfolio.experiments.data.dataset import Rows
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, YES, find, fold
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME, Kind, Labels
from auditfolio.experiments.stats.measures import AUC, BRIER, Measure
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Target

AFFIRMATIVE = [{"1", "0"}, {"1", "-1"}, {"yes", "no"}, {"true", "false"}, {"y", "n"}, {"t", "f"}]


@dataclass(frozen=True)
class Binary:
    """The `Task` for a target with two outcomes."""

    target: Target
    dtype = bool
    measures: ClassVar[tuple[Measure, ...]] = (AUC, BRIER)

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Return the labels, from the target's values or from its cut-off `above`. NaN means no label.

        Values that are neither positive nor negative mark their rows as unwanted, except markers such as NA.
        Raises UserError if the values do not form two outcomes.
        """
        target = self.target
        name = str(self.target.column)
        if target.above is None:
            labels, words, positives, unwanted = _labels_by_value(cells.category(name), target, people)
        else:
            labels, words = _labels_by_cutoff(cells.number(name), target)
            positives = []
            unwanted = {}
        outcome = Outcome(
            task=target.kind,
            column=name,
            positive=target.label or words[0],
            negative=target.negative_label or (f"not {target.label}" if target.label else words[1]),
            definition=words[0],
            positive_is=target.positive_is,
        )
        return Labels(labels, outcome, binary_column(name), positives, unwanted)

    def strata(self, y: np.ndarray, people: np.ndarray) -> np.ndarray:
        """Return each row's stratum for the split: 0 if its person has a positive row, and otherwise 1."""
        return (~np.isin(people, people[y])).astype(int)

    def shortage(self, y: np.ndarray, outcome: Outcome, is_held_out: bool) -> str | None:
        """Return a message if either outcome has too few rows, and otherwise None.

        Each needs MIN_OF_EACH_OUTCOME rows, whether or not the part is held out. `y` must be boolean.
        """
        if min(y.sum(), (~y).sum()) >= MIN_OF_EACH_OUTCOME:
            return None
        return (
            f"{y.sum():,} are positive ({outcome.definition}), and {MIN_OF_EACH_OUTCOME} of each outcome are "
            "needed. Check the target, or add more rows."
        )

    def kinds_of_case(self, rows: Rows, scores: np.ndarray, decisions: np.ndarray | None) -> list[Kind]:
        """Return masks of the confusion matrix's four cells, and of each decision among unlabelled rows.

        All six are returned, even if empty. `scores` is not used. Their order is true positive, false
        positive, false negative, true negative, positive decision and negative decision. `decisions` must be
        a boolean mask, and not None.
        """
        assert decisions is not None
        positive = rows.y & rows.labelled
        negative = ~rows.y & rows.labelled
        return [
            Kind("true_positive", positive & decisions),
            Kind("false_positive", negative & decisions),
            Kind("false_negative", positive & ~decisions),
            Kind("true_negative", negative & ~decisions),
            Kind("positive_decision", ~rows.labelled & decisions),
            Kind("negative_decision", ~rows.labelled & ~decisions),
        ]

    def facts(self, column: Column, y: Any, decision: Any, is_real: bool) -> dict[str, Any]:
        """Return the fields of a `Person` that give the true outcome."""
        return {"positive": bool(y)}

    def favourable(self, decisions: np.ndarray) -> np.ndarray | None:
        return favourable(self.target, decisions)


def favourable(target: Target, decisions: np.ndarray) -> np.ndarray | None:
    """Return a mask of the decisions that are good for the person, or None if the study does not say.

    `decisions` must be boolean. If a positive decision is good, it is returned itself, and not copied.
    """
    if target.positive_is is None:
        return None
    return decisions if target.positive_is == "good" else ~decisions


def _labels_by_cutoff(values: pd.Series, target: Target) -> tuple[pd.Series, tuple[str, str]]:
    """Return 1 above the target's cut-off, 0 at or below it and NaN if missing; and words for both sides.

    A cut-off that is named, such as "median", is computed from `values` without weights.
    """
    if isinstance(target.above, str):
        cut = values.agg(target.above)
        shown = f"the {target.above} ({cut:,.6g})"
    else:
        cut = target.above
        shown = f"{target.above:,.10g}"
    words = f"{target.column} above {shown}", f"{target.column} at or below {shown}"
    return (values > cut).astype(float).where(values.notna()), words


def _labels_by_value(
    values: pd.Series, target: Target, people: np.ndarray
) -> tuple[pd.Series, tuple[str, str], list[str], dict[str, np.ndarray]]:
    """Return the labels, words for both outcomes, the positive values, and masks of rows to drop by reason.

    A label is 1, 0, or NaN for any other value. Raises UserError if the values do not form two outcomes. Rows
    with such a value are to be dropped, unless it is a marker such as NA. The words and reasons never name a
    value that fewer than MIN_PEOPLE people have.
    """
    counts = values.value_counts()
    counts = counts[counts > 0]
    people_per_value = pd.Series(people, values.index).groupby(values.array, observed=True).nunique()
    positives, negatives = _two_sides(counts, target)
    other_values: dict[str, list[str]] = {}
    for value in counts.drop(positives + negatives).index:
        if fold(value) in NO_LABEL:
            continue
        shown = value if people_per_value[value] >= MIN_PEOPLE else "a rare third value"
        reason = f"{target.column} is {shown}"
        other_values.setdefault(reason, []).append(value)
    unwanted = {reason: values.isin(listed).to_numpy() for reason, listed in other_values.items()}
    labels = values.isin(positives).astype(float).where(values.isin(positives + negatives))

    def words(chosen: list[str]) -> str:
        named = dict.fromkeys(
            value if people_per_value[value] >= MIN_PEOPLE else "a rare value" for value in chosen
        )
        return f"{target.column} is {' or '.join(named)}"

    return labels, (words(positives), words(negatives)), positives, unwanted


def _two_sides(counts: pd.Series, target: Target) -> tuple[list[str], list[str]]:
    """Return the positive and the negative values, inferring any side that the study does not list.

    `counts` has each value's rows, commonest first. Raises UserError if the sides are unclear or overlap. A
    side is inferred only if exactly one value is left for it. If neither is listed, `usual_positive` chooses.
    Markers such as NA are ignored only where there are more than two values. It also raises if a listed value
    is not in `counts`.
    """
    positives = [find(value, counts.index, "target.positive") for value in target.positive or []]
    negatives = [find(value, counts.index, "target.negative") for value in target.negative or []]
    if both := set(positives) & set(negatives):
        raise UserError(f"target: {both.pop()!r} is both positive and negative. Choose one.")
    rest = [value for value in counts.index if value not in positives + negatives]
    if len(counts) > 2:
        rest = [value for value in rest if fold(value) not in NO_LABEL]
    if not positives and not negatives and len(rest) == 2:
        positives = [rest.pop(usual_positive(rest, target))]
    if not (positives and negatives):
        if len(rest) != 1 or not (positives or negatives):
            raise UserError(_not_binary_message(counts, str(target.column)))
        if positives:
            negatives.extend(rest)
        else:
            positives.extend(rest)
    return positives, negatives


def usual_positive(commonest_first: list[str], target: Target) -> int:
    """Return the index of the positive one of two values: the yes of a yes/no pair, or else the rarer.

    The pairs are those in AFFIRMATIVE. For any other, raises UserError if the study sets `positive_is` or a
    label, since that would describe an outcome that is only a guess.
    """
    folded = [fold(value) for value in commonest_first]
    if set(folded) in AFFIRMATIVE:
        return int(folded[1] in YES)
    for setting in ("positive_is", "label", "negative_label"):
        if getattr(target, setting):
            raise UserError(
                f"target.{setting} does not say which value of {target.column!r} is positive. Set "
                f"target.positive to one of the two: {quote_cells(*commonest_first)}."
            )
    return 1


def _not_binary_message(counts: pd.Series, column: str) -> str:
    """Return the error message for a target whose value `counts` do not make two outcomes.

    With fewer than two values, it advises another column. Otherwise it lists the first eight with their
    counts, and the settings that would fit.
    """
    listed = ", ".join(f"{quote_cells(value)} ({count:,} rows)" for value, count in counts.head(8).items())
    if len(counts) < 2:
        return (
            f"target: {column!r} needs two outcomes, but holds {listed or 'nothing'}. Choose another column."
        )
    return (
        f"target: {column!r} has {len(counts):,} values: {listed}{', …' if len(counts) > 8 else ''}. Set "
        "target.task to regression for a numeric target, or to multiclass for classes. For a binary outcome, "
        "list target.positive and target.negative (rows with any other value are left out), or set "
        "target.above."
    )
