"""The disclosure plan, shared by all analyses: which figures are released, and from which rows."""

import pickle
import sys
from dataclasses import dataclass, field

import joblib
import numpy as np
from cachetools import LRUCache

from auditfolio.experiments.data.dataset import Dataset, Grouping
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts, ExactAccounts, Release
from auditfolio.experiments.privacy.cuts import CURVE_POINTS, Cuts, ExactCuts
from auditfolio.experiments.privacy.pooling import pooled_classes
from auditfolio.experiments.privacy.score_sums import offer_auc, offer_group_auc, offer_score_sum
from auditfolio.experiments.privacy.twins import rescores_few, twins_among
from auditfolio.privacy_limits import PUBLIC, Privacy

# Bands of scores in which groups are compared, and in which calibration is shown.
FAIRNESS_BANDS = 5
CALIBRATION_BANDS = 10
# Rows of each outcome that an AUC within a group needs to mean anything.
MIN_OF_EACH = 10
# An offer costs the square of the sums so far. A crossing adds two, and a group's bands and AUC five. So only
# the largest are offered, which keeps the ledger to about 1,100 sums beyond those of the single groups.
MAX_CROSSINGS = 300
MAX_BY_SCORE = 100
# With more groups and crossings than this, trying hard for each would take minutes.
FEW_GROUPS = 60
# Enough for the table, four models and two baselines, whose jobs alternate.
PLANS_KEPT = 7


# Each held-out row's class, and the class that a model predicts for it.
Classes = tuple[np.ndarray, np.ndarray]
# Pickled plans by their keys. As arrays, they go to the workers once, and not with every job.
Plans = dict[str, np.ndarray]


@dataclass
class Released:
    """For one group, the rows from which each kind of figure may be computed. None means withheld."""

    members: np.ndarray
    is_crossing: bool = False
    # Totals of decisions or predictions, such as the selection rate. The same for every model.
    totals: Release | None = None
    # Totals of outcomes, such as the base rate. This release and those below hold only rows that have one.
    outcomes: Release | None = None
    # The confusion counts, and all that follows from them. For regression and multiclass, the errors.
    confusion: Release | None = None
    # Counts of positives and of negatives by score.
    by_score: Release | None = None
    auc: Release | None = None
    # The outcome rate in each of `Disclosure.fairness_bands`, on the rows of the release that are in it.
    bands: dict[int, Release] = field(default_factory=dict)


class Disclosure:
    """The plan of which figures may be published for everyone and for each group.

    It depends only on the held-out rows, their groups, one model and its twins, so all its analyses agree.
    Sums are offered in order of their value to a reader. Those that no model affects come first, so that all
    models agree on them. An analysis with further sums offers them to `accounts()`.

    Under exact privacy limits, every figure is released on all of its rows.
    """

    def __init__(
        self,
        dataset: Dataset,
        model: Model | None,
        classes: Classes | None = None,
        privacy: Privacy = PUBLIC,
        twins: tuple[Model, ...] = (),
    ) -> None:
        """Make the whole plan, by offering every sum to the ledgers.

        Without a `model`, only totals and outcomes are planned, and `bands` and `fairness_bands` are
        unavailable. `classes` adds the multiclass confusion matrix. The model's sums must be safe beside
        those of its `twins`, as `twins_among` returns them.
        """
        test = dataset.test
        self._privacy = privacy
        self._y = test.y
        self._labelled = test.labelled
        self._people = test.people
        self._all = np.ones(len(test), bool)
        self._by_outcome = [self._y, ~self._y] if dataset.has_binary_outcome else [self._all]
        self.everyone = Released(np.arange(len(test)))
        self._groups = {grouping.name: _unreleased_groups(grouping) for grouping in dataset.groupings}
        groups = self._groups_to_offer()
        strata = self._add_strata(dataset)
        members = [group.members for listed in self._groups.values() for group in listed]
        self._accounts: Accounts
        if privacy.is_exact:
            self._accounts = ExactAccounts(test.design)
        else:
            self._accounts = Accounts(test.design, len(members) <= FEW_GROUPS, members)
        self.has_brier = False
        # Each row's true and predicted class in the confusion matrix, if one may be published.
        self.matrix: Classes | None = None

        codes = (grouping.codes for grouping in (*dataset.groupings, *dataset.strata))
        self._accounts.distinguish(self._labelled, *codes)
        for group in (self.everyone, *groups, *strata):
            self._release_totals(group)
        if classes:
            self._release_matrix(classes)
        if model:
            for index, twin in enumerate(twins):
                own_twins = twins_among(twins[:index], twin, dataset)
                self._accounts.inherit_outcomes(
                    disclosure_of(dataset, twin, None, {}, PUBLIC, own_twins)._accounts
                )
            # The difference in a Brier score or a mean error would be a sum over those few people.
            self._hides_scores = (model.card.has_scores or dataset.is_amount) and any(
                rescores_few(model, twin, self._people) for twin in twins
            )
            self._plan_for(
                model, *([each for each in listed if each.outcomes] for listed in (groups, strata))
            )

    @property
    def outcome_rows(self) -> np.ndarray:
        """The indices of the rows of `everyone.outcomes` or, if that is withheld, of all labelled rows."""
        return self.everyone.outcomes.rows if self.everyone.outcomes else np.flatnonzero(self._labelled)

    def groups(self, grouping: Grouping) -> list[Released]:
        """Return the releases of each sensitive group or stratum, in the order of the grouping's labels."""
        return self._groups[grouping.name]

    def bands(self, max_bands: int) -> np.ndarray:
        """Return each row's score band, of at most `max_bands`.

        Sums of outcomes by band may be published over `everyone.by_score`.
        """
        return self._cuts.bands(max_bands)

    def accounts(self) -> Accounts:
        """Return a copy of the accounts, to check further sums against all that is planned here."""
        return self._accounts.branch()

    def _groups_to_offer(self) -> list[Released]:
        """Return the non-empty groups, single ones before crossings and small before large.

        Only the MAX_CROSSINGS largest crossings are kept, unless figures are exact.
        """
        groups = [group for groups in self._groups.values() for group in groups if len(group.members)]
        groups.sort(key=_offer_order)
        crossings = [group for group in groups if group.is_crossing]
        singles = [group for group in groups if not group.is_crossing]
        return singles + crossings[-self._group_limit(MAX_CROSSINGS) :]

    def _add_strata(self, dataset: Dataset) -> list[Released]:
        """Add the strata that are not sensitive groups, and return the non-empty ones, small before large."""
        added = {
            each.name: _unreleased_groups(each) for each in dataset.strata if each.name not in self._groups
        }
        self._groups |= added
        strata = [stratum for listed in added.values() for stratum in listed if len(stratum.members)]
        return sorted(strata, key=_offer_order)

    def _group_limit(self, limit: int) -> int:
        """Return `limit`, or no limit for exact figures, which need no ledger."""
        return sys.maxsize if self._privacy.is_exact else limit

    def _release_totals(self, group: Released) -> None:
        """Set the group's `totals` and `outcomes`, each of which stays None if it must be withheld.

        `outcomes` covers only labelled rows. It is also None if there are none, or if `totals` is withheld.
        """
        start = self._accounts.whole(group.members)
        totals = [self._all]
        if self._labelled.all():
            group.totals = group.outcomes = self._accounts.release(start, totals, totals)
            return
        group.totals = self._accounts.release(start, decisions=totals)
        # Who has an outcome often tells the decision, so their number is a sum of decisions too.
        if group.totals and len((known := group.totals.with_outcome(self._labelled)).members):
            group.outcomes = self._accounts.release(known, totals, totals)

    def _release_matrix(self, classes: Classes) -> None:
        """Set `matrix` if the multiclass confusion matrix may be published, with rare classes pooled.

        It is offered before anything that differs between the classes, so that all their plans agree on it.
        It holds each row's true and predicted class. Nothing is offered if the overall outcomes are withheld.
        """
        if not (release := self.everyone.outcomes):
            return
        actual, predicted = (
            pooled_classes(codes, self._people, release.rows, self._privacy.min_people) for codes in classes
        )
        self._accounts.distinguish(actual, predicted)
        by_prediction = [predicted == code for code in np.unique(predicted)]
        by_outcome = [actual == code for code in np.unique(actual)]
        if self._accounts.offer(release, outcomes=by_prediction, decisions=by_outcome):
            self.matrix = actual, predicted

    def _plan_for(self, model: Model, groups: list[Released], strata: list[Released]) -> None:
        """Offer the sums that depend on the model: confusion counts, AUCs, Brier score and score bands.

        The results are stored on `everyone`, on the `groups` and `strata`, and on the plan. AUCs and the
        Brier score need a binary outcome, and the Brier score also needs probabilities.
        """
        scores = model.scores
        accounts = self._accounts
        everyone = self.everyone
        is_binary = model.rule is not None and model.decisions.dtype == bool
        by_decision = [model.decisions, ~model.decisions] if is_binary else [self._all]
        cuts_class = ExactCuts if self._privacy.is_exact else Cuts
        self._cuts = cuts_class(
            scores, model.threshold if is_binary else np.inf, (FAIRNESS_BANDS, CALIBRATION_BANDS)
        )
        accounts.distinguish(
            self._by_outcome[0], by_decision[0], np.searchsorted(self._cuts.candidates, scores, "right")
        )

        def release_confusion(group: Released) -> None:
            """Set `confusion` and `by_score`, unless the group's outcomes are withheld.

            `by_score` may be released even if `confusion` is refused.
            """
            if group.outcomes:
                group.confusion = accounts.release(group.outcomes, by_decision, self._by_outcome)
                group.by_score = group.confusion or accounts.release(
                    group.outcomes, [self._all], self._by_outcome
                )

        if self._hides_scores:
            self.fairness_bands = self.bands(FAIRNESS_BANDS)
            return
        release_confusion(everyone)
        has_auc = len(self._by_outcome) == 2
        if has_auc and (whole := everyone.outcomes):
            everyone.auc = whole if offer_auc(accounts, whole, scores, self._y) else None
            self.has_brier = model.card.is_probability and offer_score_sum(accounts, whole, scores, self._y)
        for group in (*groups, *strata):
            release_confusion(group)
        self._offer_cuts(FAIRNESS_BANDS)
        self.fairness_bands = self.bands(FAIRNESS_BANDS)
        self._offer_cuts(CALIBRATION_BANDS)
        self._release_bands(groups)
        if has_auc:
            self._release_aucs(groups, scores)
            self._release_aucs(strata, scores)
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
            scored[: self._group_limit(MAX_BY_SCORE)], key=lambda pair: _offer_order(pair[0])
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
            for group, release in largest_first[: self._group_limit(MAX_BY_SCORE)]:
                group.auc = release if offer(release) else None


_planned: LRUCache[str, Disclosure] = LRUCache(PLANS_KEPT)


def disclosure_of(
    dataset: Dataset,
    model: Model | None,
    classes: Classes | None,
    ready: Plans,
    privacy: Privacy,
    twins: tuple[Model, ...] = (),
) -> Disclosure:
    """Return the disclosure plan for a model, or for the table alone if `model` is None.

    A public plan takes longer than most analyses, so it comes from this process's least-recently-used cache
    or from `ready` where possible. Callers share it, and must not change it. An exact plan is always made
    anew.
    """
    if privacy.is_exact:
        return Disclosure(dataset, model, classes, privacy)
    key = _key(dataset, model, classes, twins)
    if key not in _planned:
        _planned[key] = (
            pickle.loads(ready[key].data)
            if key in ready
            else Disclosure(dataset, model, classes, PUBLIC, twins)
        )
    return _planned[key]


def plan_ahead(dataset: Dataset, model: Model | None) -> Plans:
    """Return the public plan, pickled under its key, so that other processes need not make it again."""
    pickled = pickle.dumps(Disclosure(dataset, model))
    return {_key(dataset, model, None, ()): np.frombuffer(pickled, np.uint8)}


def _key(dataset: Dataset, model: Model | None, classes: Classes | None, twins: tuple[Model, ...]) -> str:
    """Return a hash of everything that a public plan depends on."""
    of_models = [
        (
            each.scores,
            each.rule and (each.decisions, each.threshold),
            each.card.is_probability,
            each.card.has_scores,
        )
        for each in (*twins, model)
        if each
    ]
    test = dataset.test
    parts = test.y, test.labelled, test.design, dataset.groupings, dataset.strata, of_models, classes
    return str(joblib.hash(parts))


def _offer_order(group: Released) -> tuple[bool, int]:
    """Return the sort key for offers: single groups before crossings, and small before large.

    Large groups come last because they can afford to have people set aside.
    """
    return group.is_crossing, len(group.members)


def _unreleased_groups(grouping: Grouping) -> list[Released]:
    """Return a `Released` for each of the grouping's labels, with its rows and nothing released yet.

    They are in the labels' order, even those without rows. They are crossings if the grouping has several
    columns.
    """
    ends = np.cumsum(np.bincount(grouping.codes, minlength=len(grouping.labels)))
    parts = np.split(np.argsort(grouping.codes, kind="stable"), ends[:-1])
    return [Released(rows, len(grouping.columns) > 1) for rows in parts]
