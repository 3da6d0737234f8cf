"""The measures of a model that are followed over time: decisions, errors and group differences."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability import distributions
from auditfolio.experiments.analyses.stability.periods import Periods
from auditfolio.experiments.analyses.stability.releases import Group, Releases
from auditfolio.experiments.analyses.stability.series import Means, Rates
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Dataset, Rows
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.experiments.stats.verdicts import MIN_ROWS
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE

# The smallest changes that matter. A rate's is in points, or a share of its rarer side if that is less.
MIN_RATE_CHANGE = 0.03
MIN_SHARE_OF_RARER = 0.2
# A mean's is in standard deviations of the target.
MIN_DEVIATIONS = 0.1
# A search that could miss a change of this share of the output's scale is inconclusive: ten points of a rate.
LARGE_CHANGE = 0.1
# A gross fault is this fall in the AUC or the accuracy.
GROSS_FALL = 0.1
# Each costs the ledger a sum in every period, so only the largest groups are followed.
MAX_GROUPS = 20
# A period's outcomes are not yet in while it surely has under this part of the earlier periods' share.
COMPLETE = 0.9


class Measures(ABC):
    """Builds one model's tracks, and records their sums in the privacy ledger.

    `families.py` has a subclass for each family of tasks.
    """

    def __init__(self, context: Context[Any], periods: Periods) -> None:
        """Choose the groups to follow, and enter each period's sums in a copy of the privacy accounts."""
        self._context = context
        self._dataset = context.dataset
        self._model = context.model
        self._periods = periods
        self._test = context.dataset.test
        self._design = context.dataset.test.design
        self._groups, self.groups_left_out = _followed_groups(context.dataset, periods)
        references = {grouping.name: (grouping, grouping.reference) for grouping, _ in self._groups}
        self._releases = Releases(context, periods, [*references.values(), *self._groups])
        self._with_outcomes = _with_outcomes(self._test, periods, self._decisions().get(None))
        # Later periods have shorter follow-up. One whose follow-up is too short has no outcomes.
        by_period = context.dataset.test_within(periods.codes)
        self._outcome_design = by_period.outcome_design
        self._with_outcomes = {
            period: rows for period, rows in self._with_outcomes.items() if by_period.labelled[rows].all()
        }

    def tracks(self) -> Iterator[Track]:
        """Yield a Track for each measure. The first is the selection rate, or the mean prediction.

        Tracks of errors follow if two or more periods have complete outcomes. Then come the groups'
        differences, and the PSI of the score if the model has scores. A multiclass task has a selection rate,
        and a difference for each group, for every class.
        """
        model = self._model
        totals = self._releases.totals
        rows = dict(enumerate(self._periods.rows))
        yield from self._prediction_tracks(rows)
        for output, chosen in self._decisions().items():
            yield self._mean_track("selection_rate", chosen, rows, totals, self._min_change(chosen), output)
        if len(self._with_outcomes) > 1:
            yield from self._error_tracks(self._with_outcomes)
        for group in self._groups:
            for output, values in (self._decisions() or {None: model.scores}).items():
                yield self._difference_track(group, values, output)
        if model.card.has_scores:
            yield from distributions.of_score(self._context, self._periods, totals)

    @property
    def large_change(self) -> float:
        """The change in the first track that the search must be able to find, or else be inconclusive."""
        return LARGE_CHANGE

    def outcome_rates(self) -> Iterable[Finding]:
        """Return each period's base rate, if the task has one. It is not the model's doing: no verdict."""
        return ()

    @abstractmethod
    def performance(self, rows: np.ndarray, alpha: float) -> Estimate | None:
        """Return the main measure of performance on a mask of labelled rows, or None if it has no estimate.

        The interval has the confidence 1 - `alpha`. The figure is not entered in the ledger.
        """

    def rules_out_collapse(self, change: Estimate, baseline: Estimate) -> bool:
        """Return whether the interval of a `change` in performance from `baseline` excludes a gross fault."""
        return change.low >= -GROSS_FALL

    def _decisions(self) -> dict[str | None, np.ndarray]:
        """Return the boolean decisions by output, with None for a lone one; or {} if there are none."""
        return {None: self._model.decisions} if self._model.rule else {}

    def _prediction_tracks(self, rows: dict[int, np.ndarray]) -> Iterable[Track]:
        """Return any tracks of the predictions themselves. `rows` has each period's indices."""
        return ()

    @abstractmethod
    def _error_tracks(self, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the tracks of performance and bias. `rows` has the labelled indices of complete periods."""

    def _min_change(self, values: np.ndarray) -> float:
        """Return the smallest change in the mean of `values` that matters.

        For booleans it is MIN_RATE_CHANGE, or MIN_SHARE_OF_RARER of the rarer side's share if that is less.
        For numbers it is MIN_DEVIATIONS of the target's spread, whatever the values are.
        """
        if values.dtype != bool:
            return MIN_DEVIATIONS * (self._dataset.spread or 1)
        rarer = 0.5 - abs(self._design.mean(values) - 0.5)
        return float(min(MIN_RATE_CHANGE, MIN_SHARE_OF_RARER * rarer))

    def _estimate(self, values: np.ndarray, rows: np.ndarray, design: Design) -> Estimate:
        """Return the rate of boolean `values`, or the mean of numeric ones, in these rows of `design`."""
        estimator = intervals.rate if values.dtype == bool else intervals.mean
        return estimator(values[rows], design[rows])

    def _mean_track(
        self,
        metric: str,
        values: np.ndarray,
        rows: dict[int, np.ndarray],
        released: list[Release | None],
        min_change: float,
        output: str | None = None,
    ) -> Track:
        """Return a track of the mean of `values`, which is a rate if they are boolean.

        It is tested on `rows` (indices by period), and published on the rows of `released`. A period with no
        release is withheld.
        """
        design = self._design if metric == "selection_rate" else self._outcome_design

        def figure(period: int) -> dict[str, Any] | None:
            release = released[period]
            return (
                asdict(self._estimate(values, release.rows, design)) | set_aside(release) if release else None
            )

        used = np.concatenate(list(rows.values()))
        kind = Rates if values.dtype == bool else Means
        series = kind(values[used], self._periods.codes[used], design[used])
        return Track(metric, series, min_change, figure, {"output": output})

    def _difference_track(self, group: Group, values: np.ndarray, output: str | None) -> Track:
        """Return a track of the group's mean of `values` minus the reference group's.

        Its metric is `selection_gap` for booleans, and otherwise `prediction_gap`. It covers only the periods
        with enough people in both groups. A period is withheld unless both have a release.
        """
        grouping, code = group
        design = self._design
        own, reference = (self._releases.groups[grouping.name, each] for each in (code, grouping.reference))

        def figure(period: int) -> dict[str, Any] | None:
            if not ((one := own[period]) and (other := reference[period])):
                return None
            difference = intervals.difference(
                self._estimate(values, one.rows, design), self._estimate(values, other.rows, design)
            )
            return asdict(difference) | set_aside(one) | set_aside(other, "reference_set_aside")

        def pseudo_values(rows: np.ndarray) -> np.ndarray:
            """Return the period's difference plus each row's influence on it."""
            inside = grouping.codes[rows] == code
            part = design[rows]
            numbers = values[rows] * 1.0
            mean, reference_mean = (part[side].mean(numbers[side]) for side in (inside, ~inside))
            share = part.mean(inside)
            influence = np.where(inside, (numbers - mean) / share, (reference_mean - numbers) / (1 - share))
            return np.asarray(mean - reference_mean + influence)

        usable = _with_both(group, self._periods, self._test)
        used = np.concatenate(usable)
        return Track(
            "selection_gap" if values.dtype == bool else "prediction_gap",
            Means(np.concatenate([*map(pseudo_values, usable)]), self._periods.codes[used], design[used]),
            self._min_change(values),
            figure,
            {"output": output, "feature": grouping.name, "group": grouping.labels[code]},
            lambda _: {"reference": grouping.labels[grouping.reference]},
        )


def _with_outcomes(test: Rows, periods: Periods, decisions: np.ndarray | None) -> dict[int, np.ndarray]:
    """Return, by period, the indices of the rows with an outcome, for periods whose outcomes are complete.

    A period needs MIN_ROWS people with an outcome, and a share of them not significantly under COMPLETE of
    the expected share. That comes from the earlier complete periods, by decision, since refused people may
    never get an outcome.
    """
    sides = np.zeros(len(test), int) if decisions is None else decisions * 1
    found = dict[int, np.ndarray]()
    seen = np.zeros(2)
    seen_known = np.zeros(2)
    for period, rows in enumerate(periods.rows):
        known = rows[test.labelled[rows]]
        counts, known_counts = (np.bincount(sides[each], minlength=2) for each in (rows, known))
        expected_share = counts @ (seen_known / np.maximum(seen, 1)) / len(rows)
        is_complete = (
            intervals.clopper_pearson(len(known) / len(rows), len(rows))[1] >= COMPLETE * expected_share
        )
        if is_complete and test.design[known].head_count >= MIN_ROWS:
            found[period] = known
            seen = seen + counts
            seen_known = seen_known + known_counts
    return found


def _with_both(group: Group, periods: Periods, test: Rows) -> list[np.ndarray]:
    """Return the rows of the group and its reference group, for each period that has enough of both.

    Each period gives one array of indices, with the group's rows first. Enough means MIN_PEOPLE people in
    each.
    """
    grouping, code = group
    sides = [
        [rows[grouping.codes[rows] == each] for each in (code, grouping.reference)] for rows in periods.rows
    ]
    return [
        np.concatenate(pair)
        for pair in sides
        if all(test.design[rows].head_count >= MIN_PEOPLE for rows in pair)
    ]


def _followed_groups(dataset: Dataset, periods: Periods) -> tuple[list[Group], int]:
    """Return the groups that are compared with their reference over time, and how many are left out.

    They are the MAX_GROUPS largest named groups of single attributes, largest first. Of those, one is left
    out unless it and its reference have enough people in two or more periods.
    """
    groups = [
        (grouping, code)
        for grouping in dataset.single_groupings
        for code in grouping.named
        if code != grouping.reference
    ]
    groups.sort(key=lambda group: -np.count_nonzero(group[0].codes == group[1]))
    followed = [group for group in groups[:MAX_GROUPS] if len(_with_both(group, periods, dataset.test)) > 1]
    return followed, len(groups) - len(followed)
