"""What is followed of a model: its decisions, its errors, and its gaps between groups."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability import distributions
from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.releases import Group, Releases
from auditfolio.experiments.analyses.stability.series import Means, Rates
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import RARE_DECISION, Context
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.disclosure import MIN_OF_EACH
from auditfolio.experiments.privacy.score_sums import offer_auc
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.stability import InPeriod

# The least changes that matter. A rate's is in points, or a share of its rarer side if that is less.
LEAST_AUC = 0.03
LEAST_POINTS, LEAST_OF_RARER = 0.03, 0.2
# An amount's is in its standard deviations, and an error's a share of the error.
LEAST_DEVIATIONS, LEAST_OF_ERROR = 0.1, 0.1
# Each costs the ledger a sum in every period, so only the largest groups are followed.
MAX_GROUPS = 20
# A period's outcomes are not yet in while it surely has under this part of the earlier periods' share.
COMPLETE = 0.9


class Measures:
    def __init__(self, context: Context[Any], periods: Periods) -> None:
        self._context = context
        self._dataset, self._model, self._periods = context.dataset, context.model, periods
        self._test, self._design = context.dataset.test, context.dataset.test.design
        self._groups, self.groups_left_out = _followed(context.dataset, periods)
        references = {grouping.name: (grouping, grouping.reference) for grouping, _ in self._groups}
        self._releases = Releases(context, periods, [*references.values(), *self._groups])
        self._with_outcomes = _with_outcomes(self._test, periods, self._decisions().get(None))

    def tracks(self) -> Iterator[Track]:
        """The first is of the decisions, or of the mean prediction."""
        model, dated, totals = self._model, self._periods.rows, self._releases.totals
        rows = dict(enumerate(dated))
        if self._dataset.is_amount:
            yield self._mean("mean_prediction", model.scores, rows, totals, self._least(model.scores))
        for output, chosen in self._decisions().items():
            yield self._mean("selection_rate", chosen, rows, totals, self._least(chosen), output)
        if len(self._with_outcomes) > 1:
            yield from self._of_errors()
        for group in self._groups:
            for output, values in (self._decisions() or {None: model.scores}).items():
                yield self._gap(group, values, output)
        if model.card.has_scores:
            yield from distributions.of_score(self._context, self._periods, totals)

    def outcome_rates(self) -> Iterator[Finding]:
        """To read the decisions against. It is the world's doing and not the model's, so it has no
        verdict."""
        for period in self._with_outcomes if self._dataset.task == "binary" else ():
            fields: dict[str, Any] = {"withheld": True}
            if release := self._releases.outcomes[period]:
                fields = asdict(self._estimate(self._test.y, release.rows)) | set_aside(release)
            yield Finding(metric="outcome_rate", at=self._periods.labels[period], detail=InPeriod(), **fields)

    def _decisions(self) -> dict[str | None, np.ndarray]:
        """By class, where there are several."""
        if self._dataset.task == "multiclass":
            levels = self._dataset.outcome.levels
            return {level: self._model.decisions == code for code, level in enumerate(levels)}
        return {None: self._model.decisions} if self._model.rule else {}

    def _least(self, values: np.ndarray) -> float:
        if values.dtype != bool:
            return LEAST_DEVIATIONS * (self._dataset.spread or 1)
        rarer = 0.5 - abs(self._design.mean(values) - 0.5)
        return float(min(LEAST_POINTS, LEAST_OF_RARER * rarer))

    def _of_errors(self) -> Iterator[Track]:
        model, y, rows, released = self._model, self._test.y, self._with_outcomes, self._releases.outcomes
        known = np.concatenate(list(rows.values()))
        if self._dataset.is_amount:
            errors = model.scores - y
            least = LEAST_OF_ERROR * self._design[known].mean(abs(errors[known]))
            yield self._mean("mae", abs(errors), rows, released, least)
            yield self._mean("bias", errors, rows, released, self._least(y))
            return
        if self._dataset.task == "multiclass":
            y = model.decisions == y
            yield self._mean("accuracy", y, rows, released, LEAST_POINTS)
        elif model.card.has_scores:
            yield from self._auc()
        # Where only the accepted have an outcome, accuracy says nothing of the decisions.
        elif RARE_DECISION < model.decisions[known].mean() < 1 - RARE_DECISION:
            sums = [model.decisions, ~model.decisions], [y, ~y]
            taken = self._taken(lambda release: self._releases.accounts.offer(release, *sums))
            yield self._mean("accuracy", model.decisions == y, rows, taken, LEAST_POINTS)
        if model.card.has_scores and model.card.is_probability:
            yield self._mean("bias", model.scores - y, rows, released, self._least(y))

    def _taken(self, offer: Callable[[Release], bool]) -> list[Release | None]:
        """The releases of outcomes on which the ledger takes a further sum."""
        return [
            release if release and period in self._with_outcomes and offer(release) else None
            for period, release in enumerate(self._releases.outcomes)
        ]

    def _estimate(self, values: np.ndarray, rows: np.ndarray) -> Estimate:
        estimator = intervals.rate if values.dtype == bool else intervals.mean
        return estimator(values[rows], self._design[rows])

    def _mean(
        self,
        metric: str,
        values: np.ndarray,
        rows: dict[int, np.ndarray],
        released: list[Release | None],
        least: float,
        output: str | None = None,
    ) -> Track:
        def figure(period: int) -> dict[str, Any] | None:
            release = released[period]
            return asdict(self._estimate(values, release.rows)) | set_aside(release) if release else None

        used = np.concatenate(list(rows.values()))
        kind = Rates if values.dtype == bool else Means
        series = kind(values[used], self._periods.codes[used], self._design[used])
        return Track(metric, series, least, figure, {"output": output})

    def _auc(self) -> Iterator[Track]:
        y, scores, design = self._test.y, self._model.scores, self._design

        def has_both(rows: np.ndarray) -> bool:
            return all(design[rows[side]].head_count >= MIN_OF_EACH for side in (y[rows], ~y[rows]))

        def figure(period: int) -> dict[str, Any] | None:
            if not (release := taken[period]):
                return None
            rows = release.rows
            return asdict(intervals.auc(y[rows], scores[rows], design[rows])) | set_aside(release)

        usable = list(filter(has_both, self._with_outcomes.values()))
        if len(usable) > 1:
            accounts = self._releases.accounts
            taken = self._taken(lambda each: has_both(each.rows) and offer_auc(accounts, each, scores, y))
            parts = (intervals.auc_influence(y[rows], scores[rows], design[rows]) for rows in usable)
            values, used = np.concatenate([value + rest for value, rest in parts]), np.concatenate(usable)
            yield Track("auc", Means(values, self._periods.codes[used], design[used]), LEAST_AUC, figure)

    def _gap(self, group: Group, values: np.ndarray, output: str | None) -> Track:
        (grouping, code), design = group, self._design
        own, reference = (self._releases.groups[grouping.name, each] for each in (code, grouping.reference))

        def figure(period: int) -> dict[str, Any] | None:
            if not ((one := own[period]) and (other := reference[period])):
                return None
            gap = intervals.difference(self._estimate(values, one.rows), self._estimate(values, other.rows))
            return asdict(gap) | set_aside(one) | set_aside(other, "reference_set_aside")

        def gap_and_influence(rows: np.ndarray) -> np.ndarray:
            inside, part, numbers = grouping.codes[rows] == code, design[rows], values[rows] * 1.0
            mean, its_mean = (part[side].mean(numbers[side]) for side in (inside, ~inside))
            share = part.mean(inside)
            influence = np.where(inside, (numbers - mean) / share, (its_mean - numbers) / (1 - share))
            return np.asarray(mean - its_mean + influence)

        usable = _with_both(group, self._periods, self._test)
        used = np.concatenate(usable)
        return Track(
            "selection_gap" if values.dtype == bool else "prediction_gap",
            Means(np.concatenate([*map(gap_and_influence, usable)]), self._periods.codes[used], design[used]),
            self._least(values),
            figure,
            {"output": output, "feature": grouping.name, "group": grouping.labels[code]},
            lambda _: {"reference": grouping.labels[grouping.reference]},
        )


def _with_outcomes(test: Rows, periods: Periods, decisions: np.ndarray | None) -> dict[int, np.ndarray]:
    """The rows with an outcome, in each period whose outcomes are in. The first to arrive are not typical.

    What is due goes by the decision, since the refused may never get one.
    """
    sides = np.zeros(len(test), int) if decisions is None else decisions * 1
    found, seen, seen_known = dict[int, np.ndarray](), np.zeros(2), np.zeros(2)
    for period, rows in enumerate(periods.rows):
        known = rows[test.labelled[rows]]
        counts, known_counts = (np.bincount(sides[each], minlength=2) for each in (rows, known))
        due = counts @ (seen_known / np.maximum(seen, 1)) / len(rows)
        is_in = intervals.clopper_pearson(len(known) / len(rows), len(rows))[1] >= COMPLETE * due
        if is_in and test.design[known].head_count >= MIN_ROWS:
            found[period], seen, seen_known = known, seen + counts, seen_known + known_counts
    return found


def _with_both(group: Group, periods: Periods, test: Rows) -> list[np.ndarray]:
    """The rows of the group and of its reference, in each period that has enough of both."""
    grouping, code = group
    sides = [
        [rows[grouping.codes[rows] == each] for each in (code, grouping.reference)] for rows in periods.rows
    ]
    return [
        np.concatenate(pair)
        for pair in sides
        if all(test.design[rows].head_count >= MIN_PEOPLE for rows in pair)
    ]


def _followed(dataset: Dataset, periods: Periods) -> tuple[list[Group], int]:
    """The groups whose gaps are followed, and how many are not."""
    groups = [
        (grouping, code)
        for grouping in dataset.single_groupings
        for code in grouping.named
        if code != grouping.reference
    ]
    groups.sort(key=lambda group: -np.count_nonzero(group[0].codes == group[1]))
    followed = [group for group in groups[:MAX_GROUPS] if len(_with_both(group, periods, dataset.test)) > 1]
    return followed, len(groups) - len(followed)
