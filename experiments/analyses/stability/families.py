"""The measures that are followed over time in each family of tasks."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

import numpy as np

from auditfolio.experiments.analyses.stability.measures import LARGE_CHANGE, MIN_RATE_CHANGE, Measures
from auditfolio.experiments.analyses.stability.series import Means
from auditfolio.experiments.analyses.stability.track import Track
from auditfolio.experiments.context import RARE_DECISION
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.disclosure import MIN_OF_EACH
from auditfolio.experiments.privacy.score_sums import offer_auc
from auditfolio.experiments.privacy.withholding import set_aside
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate, Rate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.analyses.stability import InPeriod
from auditfolio.specs.tasks import Family

# The smallest changes that matter: in the AUC, and in the mean absolute error as a share of itself.
MIN_AUC_CHANGE = 0.03
MIN_SHARE_OF_ERROR = 0.1
# A gross fault is this relative rise in the mean absolute error.
GROSS_RISE = 0.5


class ClassificationMeasures(Measures):
    """What binary and multiclass tasks share. Performance is the accuracy."""

    def performance(self, rows: np.ndarray, alpha: float) -> Estimate | None:
        return Rate.of(
            self._model.decisions[rows] == self._test.y[rows], self._outcome_design[rows]
        ).estimate(alpha)

    def _bias_tracks(self, truth: np.ndarray, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the track of the score minus the boolean `truth`, if the score is its probability."""
        model = self._model
        if model.card.has_scores and model.card.is_probability:
            released = self._releases.outcomes
            yield self._mean_track("bias", model.scores - truth, rows, released, self._min_change(truth))


class BinaryMeasures(ClassificationMeasures):
    """Follows the AUC or, without scores, the accuracy. With no outcomes, only decisions are followed."""

    def outcome_rates(self) -> Iterator[Finding]:
        """Yield the base rate of each period whose outcomes are complete, withheld if it has no release."""
        for period in self._with_outcomes:
            fields: dict[str, Any] = {"withheld": True}
            if release := self._releases.outcomes[period]:
                fields = asdict(self._estimate(self._test.y, release.rows, self._outcome_design)) | set_aside(
                    release
                )
            yield Finding(metric="outcome_rate", at=self._periods.labels[period], detail=InPeriod(), **fields)

    def performance(self, rows: np.ndarray, alpha: float) -> Estimate | None:
        """Return the AUC, or the accuracy if the model has no scores.

        The AUC is None if either outcome has fewer than MIN_PEOPLE rows.
        """
        if not self._model.card.has_scores:
            return super().performance(rows, alpha)
        y = self._test.y[rows]
        if min(y.sum(), (~y).sum()) < MIN_PEOPLE:
            return None
        return intervals.auc(y, self._model.scores[rows], self._outcome_design[rows], alpha)

    def _error_tracks(self, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the track of the AUC or, without scores, of the accuracy; then that of a probability's bias.

        The accuracy is left out if nearly all rows with an outcome got the same decision. The AUC is left out
        unless two or more periods have enough of both outcomes. Each period's AUC or accuracy is offered to
        the privacy ledger, and is withheld if that refuses it.
        """
        model = self._model
        y = self._test.y
        known = np.concatenate(list(rows.values()))
        if model.card.has_scores:
            yield from self._auc_tracks()
        # Where only the accepted have an outcome, accuracy says nothing of the decisions.
        elif RARE_DECISION < model.decisions[known].mean() < 1 - RARE_DECISION:
            sums = [model.decisions, ~model.decisions], [y, ~y]
            taken = self._accepted_releases(lambda release: self._releases.accounts.offer(release, *sums))
            yield self._mean_track("accuracy", model.decisions == y, rows, taken, MIN_RATE_CHANGE)
        yield from self._bias_tracks(y, rows)

    def _auc_tracks(self) -> Iterator[Track]:
        """Yield the track of the AUC, unless fewer than two periods have enough of both outcomes.

        It covers only those periods. Each one's AUC is offered to the ledger, and is withheld if that refuses
        it.
        """
        y = self._test.y
        scores = self._model.scores
        design = self._outcome_design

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
            taken = self._accepted_releases(
                lambda each: has_both(each.rows) and offer_auc(accounts, each, scores, y)
            )
            parts = (intervals.auc_influence(y[rows], scores[rows], design[rows]) for rows in usable)
            values = np.concatenate([value + influence for value, influence in parts])
            used = np.concatenate(usable)
            yield Track("auc", Means(values, self._periods.codes[used], design[used]), MIN_AUC_CHANGE, figure)

    def _accepted_releases(self, offer: Callable[[Release], bool]) -> list[Release | None]:
        """Return each period's release of outcomes if the ledger accepts `offer` on it, and else None.

        A period whose outcomes are incomplete is not offered, and gets None. `offer` is called in the order
        of the periods, and may record sums in the ledger.
        """
        return [
            release if release and period in self._with_outcomes and offer(release) else None
            for period, release in enumerate(self._releases.outcomes)
        ]


class MulticlassMeasures(ClassificationMeasures):
    """Follows each class's selection rate, and the accuracy."""

    def _decisions(self) -> dict[str | None, np.ndarray]:
        levels = self._dataset.outcome.levels
        return {level: self._model.decisions == code for code, level in enumerate(levels)}

    def _error_tracks(self, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the accuracy's track and, if the score is a probability, that of score minus accuracy."""
        is_right = self._model.decisions == self._test.y
        yield self._mean_track("accuracy", is_right, rows, self._releases.outcomes, MIN_RATE_CHANGE)
        yield from self._bias_tracks(is_right, rows)


class RegressionMeasures(Measures):
    """Follows the mean prediction, the mean absolute error and the bias."""

    @property
    def large_change(self) -> float:
        return LARGE_CHANGE * self._model.output.scale

    def performance(self, rows: np.ndarray, alpha: float) -> Estimate | None:
        """Return the mean absolute error, so that lower is better."""
        errors = np.abs(self._model.scores[rows] - self._test.y[rows])
        design = self._design[rows]
        return intervals.from_influence(design.mean(errors), errors, design, alpha)

    def rules_out_collapse(self, change: Estimate, baseline: Estimate) -> bool:
        return change.high <= GROSS_RISE * baseline.value

    def _prediction_tracks(self, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the track of the mean prediction."""
        scores = self._model.scores
        yield self._mean_track(
            "mean_prediction", scores, rows, self._releases.totals, self._min_change(scores)
        )

    def _error_tracks(self, rows: dict[int, np.ndarray]) -> Iterator[Track]:
        """Yield the tracks of the mean absolute error, and of the bias (prediction minus outcome)."""
        errors = self._model.scores - self._test.y
        released = self._releases.outcomes
        known = np.concatenate(list(rows.values()))
        min_change = MIN_SHARE_OF_ERROR * self._design[known].mean(abs(errors[known]))
        yield self._mean_track("mae", abs(errors), rows, released, min_change)
        yield self._mean_track("bias", errors, rows, released, self._min_change(self._test.y))


FAMILIES: dict[Family, type[Measures]] = {
    "binary": BinaryMeasures,
    "no_outcome": BinaryMeasures,
    "multiclass": MulticlassMeasures,
    "regression": RegressionMeasures,
}
