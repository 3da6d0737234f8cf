"""The one plan of which figures are released, and on which rows."""

import pickle
import sys
from dataclasses import dataclass, field

import joblib
import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Grouping
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts, ExactAccounts, Release
from auditfolio.experiments.privacy.cuts import CURVE_POINTS, Cuts, ExactCuts
from auditfolio.experiments.privacy.pooling import pooled_classes
from auditfolio.experiments.privacy.score_sums import offer_auc, offer_group_auc, offer_score_sum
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
# Enough for the table, four models and two readable ones, whose jobs take turns.
PLANS_KEPT = 7


# Each held-out row's class, and the class that a model picks for it.
Classes = tuple[np.ndarray, np.ndarray]
# Pickled plans by their keys. As arrays, they go to the workers once, and not with every job.
Plans = dict[str, np.ndarray]


@dataclass
class Released:
    """The rows on which each kind of figure of one group may be given. None withholds it."""

    members: np.ndarray
    is_crossing: bool = False
    # Totals of decisions or predictions, such as the selection rate. The same for every model.
    totals: Release | None = None
    # Totals of outcomes, such as the base rate. This release and those below hold only rows that have one.
    outcomes: Release | None = None
    # The confusion counts, and all that follows from them. For amounts and whole classifiers, the errors.
    confusion: Release | None = None
    # Counts of positives and of negatives by score.
    by_score: Release | None = None
    auc: Release | None = None
    # The outcome rate in each of `Disclosure.fairness_bands`, on the rows of the release that are in it.
    bands: dict[int, Release] = field(default_factory=dict)


class Disclosure:
    """A pure function of the held-out rows, their groups and one model, so all analyses of it agree.

    Sums are offered in order of their worth to a reader. Those that no model affects come first, so that
    all models agree on them. An analysis with sets of its own offers them to `accounts()`.

    Under exact privacy limits, every figure is released on all of its rows.
    """

    def __init__(
        self, dataset: Dataset, model: Model | None, classes: Classes | None = None, privacy: Privacy = PUBLIC
    ) -> None:
        test = dataset.test
        self._privacy = privacy
        self._y, self._labelled, self._people = test.y, test.labelled, test.people
        self._all = np.ones(len(test), bool)
        self._by_outcome = [self._y, ~self._y] if dataset.task == "binary" else [self._all]
        self.everyone = Released(np.arange(len(test)))
        self._groups = {grouping.name: _members(grouping) for grouping in dataset.groupings}
        members = [group.members for groups in self._groups.values() for group in groups]
        self._accounts: Accounts
        if privacy.is_exact:
            self._accounts = ExactAccounts(test.design)
        else:
            self._accounts = Accounts(test.design, len(members) <= FEW_GROUPS, members)
        self.has_brier = False
        # Each row's line and column in a confusion matrix of classes, if one may be published.
        self.matrix: Classes | None = None

        self._accounts.distinguish(self._labelled, *(grouping.codes for grouping in dataset.groupings))
        groups = self._in_order()
        for group in (self.everyone, *groups):
            self._release_totals(group)
        if classes:
            self._release_matrix(classes)
        if model:
            self._plan_for(model, [group for group in groups if group.outcomes])

    @property
    def judged(self) -> np.ndarray:
        """The rows of `everyone.outcomes`; where that is withheld, all that have an outcome."""
        return self.everyone.outcomes.rows if self.everyone.outcomes else np.flatnonzero(self._labelled)

    def groups(self, grouping: Grouping) -> list[Released]:
        """In the order of the grouping's labels."""
        return self._groups[grouping.name]

    def bands(self, most: int) -> np.ndarray:
        """Each row's band of scores. Sums of outcomes by band may be given over `everyone.by_score`."""
        return self._cuts.bands(most)

    def accounts(self) -> Accounts:
        """For further sums, which must be safe beside all that is planned here."""
        return self._accounts.branch()

    def _in_order(self) -> list[Released]:
        groups = [group for groups in self._groups.values() for group in groups if len(group.members)]
        groups.sort(key=_turn)
        crossings = [group for group in groups if group.is_crossing]
        return [group for group in groups if not group.is_crossing] + crossings[
            -self._at_most(MAX_CROSSINGS) :
        ]

    def _at_most(self, limit: int) -> int:
        """The limit on how many groups are offered to the ledger. Exact figures need no ledger."""
        return sys.maxsize if self._privacy.is_exact else limit

    def _release_totals(self, group: Released) -> None:
        start, totals = self._accounts.whole(group.members), [self._all]
        if self._labelled.all():
            group.totals = group.outcomes = self._accounts.release(start, totals, totals)
            return
        group.totals = self._accounts.release(start, decisions=totals)
        # Who has an outcome often tells the decision, so their number is a sum of decisions too.
        if group.totals and len((known := group.totals.with_outcome(self._labelled)).members):
            group.outcomes = self._accounts.release(known, totals, totals)

    def _release_matrix(self, classes: Classes) -> None:
        """Before anything that differs between the classes, so that all their plans agree on it."""
        if not (release := self.everyone.outcomes):
            return
        actual, picked = (
            pooled_classes(codes, self._people, release.rows, self._privacy.min_people) for codes in classes
        )
        self._accounts.distinguish(actual, picked)
        if self._accounts.offer(
            release, *([codes == code for code in np.unique(codes)] for codes in (picked, actual))
        ):
            self.matrix = actual, picked

    def _plan_for(self, model: Model, groups: list[Released]) -> None:
        scores, accounts, everyone = model.scores, self._accounts, self.everyone
        is_yes_or_no = model.rule is not None and model.decisions.dtype == bool
        by_decision = [model.decisions, ~model.decisions] if is_yes_or_no else [self._all]
        cuts_class = ExactCuts if self._privacy.is_exact else Cuts
        self._cuts = cuts_class(
            scores, model.threshold if is_yes_or_no else np.inf, (FAIRNESS_BANDS, CALIBRATION_BANDS)
        )
        accounts.distinguish(
            self._by_outcome[0], by_decision[0], np.searchsorted(self._cuts.candidates, scores, "right")
        )

        def release_confusion(group: Released) -> None:
            if group.outcomes:
                group.confusion = accounts.release(group.outcomes, by_decision, self._by_outcome)
                group.by_score = group.confusion or accounts.release(
                    group.outcomes, [self._all], self._by_outcome
                )

        release_confusion(everyone)
        has_auc = len(self._by_outcome) == 2
        if has_auc and (whole := everyone.outcomes):
            everyone.auc = whole if offer_auc(accounts, whole, scores, self._y) else None
            self.has_brier = model.card.is_probability and offer_score_sum(accounts, whole, scores, self._y)
        for group in groups:
            release_confusion(group)
        self._offer_cuts(FAIRNESS_BANDS)
        self.fairness_bands = self.bands(FAIRNESS_BANDS)
        self._offer_cuts(CALIBRATION_BANDS)
        self._release_bands(groups)
        if has_auc:
            self._release_aucs(groups, scores)
        self._offer_cuts(CURVE_POINTS)

    def _offer_cuts(self, most: int) -> None:
        if self.everyone.by_score:
            self._cuts.offer(most, self._accounts, self.everyone.by_score)

    def _release_bands(self, groups: list[Released]) -> None:
        # A band tells of the decision, so a count by band is a sum of decisions too.
        masks = [self.fairness_bands == band for band in range(self.fairness_bands.max() + 1)]
        scored = [(group, group.by_score) for group in groups if group.by_score]
        scored.sort(key=lambda pair: (pair[0].is_crossing, -len(pair[0].members)))
        for group, start in sorted(scored[: self._at_most(MAX_BY_SCORE)], key=lambda pair: _turn(pair[0])):
            for band, mask in enumerate(masks):
                if release := self._accounts.release(start, [mask], self._by_outcome):
                    group.bands[band] = release

    def _release_aucs(self, groups: list[Released], scores: np.ndarray) -> None:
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
            for group, release in sorted(ranked, key=lambda pair: -len(pair[0].members))[
                : self._at_most(MAX_BY_SCORE)
            ]:
                group.auc = release if offer(release) else None


_planned: dict[str, Disclosure] = {}


def disclosure_of(
    dataset: Dataset, model: Model | None, classes: Classes | None, ready: Plans, privacy: Privacy
) -> Disclosure:
    """A public plan takes longer than most analyses, so a process keeps the last few for its next jobs."""
    if privacy.is_exact:
        return Disclosure(dataset, model, classes, privacy)
    key = _key(dataset, model, classes)
    if key in _planned:
        _planned[key] = _planned.pop(key)
    else:
        _planned[key] = pickle.loads(ready[key].data) if key in ready else Disclosure(dataset, model, classes)
    if len(_planned) > PLANS_KEPT:
        del _planned[next(iter(_planned))]
    return _planned[key]


def plan_ahead(dataset: Dataset, model: Model | None) -> Plans:
    """For other processes, so that each need not make the same plan."""
    pickled = pickle.dumps(Disclosure(dataset, model))
    return {_key(dataset, model, None): np.frombuffer(pickled, np.uint8)}


def _key(dataset: Dataset, model: Model | None, classes: Classes | None) -> str:
    decided = model and model.rule and (model.decisions, model.threshold)
    of_model, test = model and (model.scores, decided, model.card.is_probability), dataset.test
    parts = test.y, test.labelled, test.design, dataset.groupings, of_model, classes
    return str(joblib.hash(parts))


def _turn(group: Released) -> tuple[bool, int]:
    """Single groups, then crossings. The small come first, since the large can spare people."""
    return group.is_crossing, len(group.members)


def _members(grouping: Grouping) -> list[Released]:
    ends = np.cumsum(np.bincount(grouping.codes, minlength=len(grouping.labels)))
    parts = np.split(np.argsort(grouping.codes, kind="stable"), ends[:-1])
    return [Released(rows, len(grouping.columns) > 1) for rows in parts]
