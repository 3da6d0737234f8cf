"""The disclosure plan, shared by all analyses: which figures are released, and from which rows."""

from collections.abc import Sequence

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Grouping
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts, Release
from auditfolio.experiments.privacy.counts import Counts, Released, by_outcome, is_binary, offer_order
from auditfolio.experiments.privacy.cuts import CURVE_POINTS, Cuts, ExactCuts
from auditfolio.experiments.privacy.score_sums import offer_group_auc

# Bands of scores in which groups are compared, and in which calibration is shown.
FAIRNESS_BANDS = 5
CALIBRATION_BANDS = 10
# Rows of each outcome that an AUC within a group needs to mean anything.
MIN_OF_EACH = 10
# An offer costs the square of the sums so far, and a group's bands and AUC add five. So only the largest
# groups are offered, which keeps a model's ledger to about 1,100 sums beyond those of the single groups.
MAX_BY_SCORE = 100


class Disclosure:
    """The plan of which figures may be published for everyone and for each group.

    It depends only on the held-out rows, their groups and the models, so all of a model's analyses agree.
    Sums are offered in order of their value to a reader. Those that no model affects come first, so that all
    models agree on them. An analysis with further sums offers them to `accounts()`.

    Under exact privacy limits, every figure is released on all of its rows.
    """

    def __init__(
        self, dataset: Dataset, model: Model | None, counts: Counts, twins: Sequence["Disclosure"] = ()
    ) -> None:
        """Complete the plan that `counts` begins, by offering the model's sums by score.

        Without a `model`, `bands` and `fairness_bands` are unavailable. The sums must also be safe beside
        those of the `twins`, which are the plans of nearly identical models.
        """
        self._counts = counts = counts.copy()
        self._accounts = counts.accounts
        self._y = dataset.test.y
        self._labelled = dataset.test.labelled
        self._by_outcome = by_outcome(dataset)
        self.everyone = counts.everyone
        self.has_brier = counts.has_brier
        # Each row's true and predicted class in the confusion matrix, if one may be published.
        self.matrix = counts.matrix
        for twin in twins:
            self._accounts.inherit_outcomes(twin._accounts)
        if model:
            self._plan_by_score(model)

    @property
    def outcome_rows(self) -> np.ndarray:
        """The indices of the rows of `everyone.outcomes` or, if that is withheld, of all labelled rows."""
        return self.everyone.outcomes.rows if self.everyone.outcomes else np.flatnonzero(self._labelled)

    def groups(self, grouping: Grouping) -> list[Released]:
        """Return the releases of each sensitive group or stratum, in the order of the grouping's labels."""
        return (self._counts.sensitive | self._counts.strata)[grouping.name]

    def bands(self, max_bands: int) -> np.ndarray:
        """Return each row's score band, of at most `max_bands`.

        Sums of outcomes by band may be published over `everyone.by_score`.
        """
        return self._cuts.bands(max_bands)

    def accounts(self) -> Accounts:
        """Return a copy of the accounts, to check further sums against all that is planned here."""
        return self._accounts.branch()

    def _plan_by_score(self, model: Model) -> None:
        """Offer the cuts between score bands, the groups' outcomes by band and, if binary, their AUCs."""
        scores = model.scores
        cuts_class = ExactCuts if self._counts.privacy.is_exact else Cuts
        threshold = model.threshold if is_binary(model) else np.inf
        self._cuts = cuts_class(scores, threshold, (FAIRNESS_BANDS, CALIBRATION_BANDS))
        self._accounts.distinguish(np.searchsorted(self._cuts.candidates, scores, "right"))
        groups = self._counts.groups_to_offer()
        self._offer_cuts(FAIRNESS_BANDS)
        self.fairness_bands = self.bands(FAIRNESS_BANDS)
        self._offer_cuts(CALIBRATION_BANDS)
        self._release_bands(groups)
        if len(self._by_outcome) == 2:
            self._release_aucs(groups, scores)
            self._release_aucs(self._counts.strata_to_offer(), scores)
        self._offer_cuts(CURVE_POINTS)

    def _offer_cuts(self, max_bands: int) -> None:
        """Offer the cuts for `max_bands` score bands, unless everyone's counts by score are withheld."""
        if self.everyone.by_score:
            self._cuts.offer(max_bands, self._accounts, self.everyone.by_score)

    def _release_bands(self, groups: list[Released]) -> None:
        """Set `bands` for up to MAX_BY_SCORE groups with `by_score`, preferring single and then large ones.

        A band that the ledger refuses is left out. Exact figures have no limit on the groups.
        """
        # A band tells of the decision, so a count by band is a sum of decisions too.
        masks = [self.fairness_bands == band for band in range(self.fairness_bands.max() + 1)]
        scored = [(group, group.by_score) for group in groups if group.by_score]
        scored.sort(key=lambda pair: (pair[0].is_crossing, -len(pair[0].members)))
        for group, start in sorted(
            scored[: self._counts.group_limit(MAX_BY_SCORE)], key=lambda pair: offer_order(pair[0])
        ):
            for band, mask in enumerate(masks):
                if release := self._accounts.release(start, [mask], self._by_outcome):
                    group.bands[band] = release

    def _release_aucs(self, groups: list[Released], scores: np.ndarray) -> None:
        """Set `auc` for the largest groups that have `by_score` and MIN_OF_EACH rows of each outcome.

        Up to MAX_BY_SCORE are offered, or all for exact figures, and a refused one stays None. No group's AUC
        is offered if the ledger refuses the ranks behind the published overall AUC.
        """

        def offer(release: Release) -> bool:
            return offer_group_auc(self._accounts, release, scores, self._y)

        ranked = [
            (group, release)
            for group in groups
            if (release := group.by_score)
            and np.bincount(self._y[release.rows], minlength=2).min() >= MIN_OF_EACH
        ]
        # The AUC over all rows is published in any case, so those of groups must be safe beside it.
        if ranked and (not self.everyone.auc or offer(self.everyone.auc)):
            largest_first = sorted(ranked, key=lambda pair: -len(pair[0].members))
            for group, release in largest_first[: self._counts.group_limit(MAX_BY_SCORE)]:
                group.auc = release if offer(release) else None
