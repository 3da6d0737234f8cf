"""The first stage of a disclosure plan: totals and confusion counts, planned for several models together.

Two models' counts in one group differ only by the people on whom the models disagree. So the counts of all
the models whose decisions a reader could know are entered in one ledger of outcomes.
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from auditfolio.experiments.data.dataset import Dataset, Grouping
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.accounts import Accounts, ExactAccounts, Release
from auditfolio.experiments.privacy.pooling import pooled_classes
from auditfolio.experiments.privacy.score_sums import offer_auc, offer_score_sum
from auditfolio.experiments.privacy.similar_models import changes_few, local_changes
from auditfolio.privacy_limits import Privacy

# An offer costs the square of the sums so far, and a crossing adds two. So only the largest are offered.
MAX_CROSSINGS = 300
# With more groups and crossings than this, trying hard for each would take minutes.
FEW_GROUPS = 60

# Each held-out row's class, and the class that a model predicts for it.
Classes = tuple[np.ndarray, np.ndarray]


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


@dataclass
class Counts:
    """One model's releases for everyone and for each group, and the accounts in which they are entered."""

    accounts: Accounts
    privacy: Privacy
    everyone: Released
    # By the grouping's name, in the order of its labels. A grouping that is both is listed as sensitive.
    sensitive: dict[str, list[Released]]
    strata: dict[str, list[Released]]
    has_brier: bool = False
    # Each row's true and predicted class in the multiclass confusion matrix, if it may be published.
    matrix: Classes | None = None
    # Set if the model is so like an earlier one that its errors could be compared person by person.
    withholds_errors: bool = False

    def copy(self) -> "Counts":
        """Return a copy whose releases and accounts can be extended without changing these."""

        def copied(groupings: dict[str, list[Released]]) -> dict[str, list[Released]]:
            return {name: [replace(each, bands={}) for each in groups] for name, groups in groupings.items()}

        return replace(
            self,
            accounts=self.accounts.branch(),
            everyone=replace(self.everyone, bands={}),
            sensitive=copied(self.sensitive),
            strata=copied(self.strata),
        )

    def groups_to_offer(self) -> list[Released]:
        """Return the non-empty sensitive groups in `offer_order`.

        Only the MAX_CROSSINGS largest crossings are kept, unless figures are exact.
        """
        groups = _in_offer_order(self.sensitive)
        crossings = [group for group in groups if group.is_crossing]
        singles = [group for group in groups if not group.is_crossing]
        return singles + crossings[-self.group_limit(MAX_CROSSINGS) :]

    def strata_to_offer(self) -> list[Released]:
        """Return the non-empty strata, small before large."""
        return _in_offer_order(self.strata)

    def group_limit(self, limit: int) -> int:
        """Return `limit`, or no limit for exact figures, which need no ledger."""
        return sys.maxsize if self.privacy.is_exact else limit


def plan_totals(dataset: Dataset, privacy: Privacy) -> Counts:
    """Return the releases of totals and outcomes, which no model affects."""
    test = dataset.test
    sensitive = {grouping.name: _unreleased_groups(grouping) for grouping in dataset.groupings}
    strata = {each.name: _unreleased_groups(each) for each in dataset.strata if each.name not in sensitive}
    members = [group.members for groups in (sensitive | strata).values() for group in groups]
    accounts: Accounts
    if privacy.is_exact:
        accounts = ExactAccounts(test.design)
    else:
        accounts = Accounts(test.design, len(members) <= FEW_GROUPS, members)
    counts = Counts(accounts, privacy, Released(np.arange(len(test))), sensitive, strata)
    accounts.distinguish(test.labelled, *(each.codes for each in (*dataset.groupings, *dataset.strata)))
    for group in (counts.everyone, *counts.groups_to_offer(), *counts.strata_to_offer()):
        _release_totals(accounts, group, test.labelled)
    return counts


def plan_counts(
    dataset: Dataset, models: Sequence[Model], classes: Sequence[Classes], privacy: Privacy
) -> list[Counts]:
    """Return each model's releases of confusion counts, of its overall AUC and of its Brier score.

    Each model's accounts hold the sums of outcomes of all the `models`. Every model's overall figures are
    offered before any group's. `classes` has an entry for each model if they are multiclass, and else none.
    """
    totals = plan_totals(dataset, privacy)
    planners = [_Planner(dataset, totals.copy(), model, models[:index]) for index, model in enumerate(models)]

    def in_turn() -> Iterator[_Planner]:
        """Yield each planner, with the sums of outcomes that have been entered so far."""
        for index, planner in enumerate(planners):
            # The first takes them from the last, which ended the previous round.
            planner.counts.accounts.take_outcomes(planners[index - 1].counts.accounts)
            yield planner

    # Matrices come before anything that differs between the classes, so that all their plans agree on them.
    for of_model, planner in zip(classes, in_turn(), strict=False):
        planner.release_matrix(of_model)
    if dataset.is_multiclass:
        # An accuracy less the other classes' true positives is one class's. Only the matrices check that.
        for index, planner in enumerate(planners[1:], 1):
            if any(each.counts.matrix is None for each in planners[: index + 1]):
                planner.counts.withholds_errors = True
    for planner in in_turn():
        planner.release_overall()
    for planner in in_turn():
        planner.release_groups()
    # A last round gives every model the complete ledger.
    return [planner.counts for planner in in_turn()]


class _Planner:
    """Offers one model's sums, and records the releases in its `counts`."""

    def __init__(self, dataset: Dataset, counts: Counts, model: Model, earlier: Sequence[Model]) -> None:
        self.counts = counts
        self._test = test = dataset.test
        self._model = model
        self._all = np.ones(len(test), bool)
        self._by_outcome = by_outcome(dataset)
        self._by_decision = [model.decisions, ~model.decisions] if is_binary(model) else [self._all]
        self._groups = [*counts.groups_to_offer(), *counts.strata_to_offer()]
        counts.withholds_errors = any(changes_few(model, other, dataset) for other in earlier)
        # The difference between two models' errors in a group is a sum over the rows that were rescored.
        members = [group.members for group in self._groups if group.outcomes]
        self._rescored = local_changes(model, earlier, dataset, members)

    def release_matrix(self, classes: Classes) -> None:
        """Set `matrix` if the multiclass confusion matrix may be published, with rare classes pooled.

        Nothing is offered if the overall outcomes, or the model's errors, are withheld.
        """
        counts = self.counts
        if not (release := counts.everyone.outcomes) or counts.withholds_errors:
            return
        actual, predicted = (
            pooled_classes(codes, self._test.people, release.rows, counts.privacy.min_people)
            for codes in classes
        )
        counts.accounts.distinguish(actual, predicted)
        by_prediction = [predicted == code for code in np.unique(predicted)]
        by_outcome = [actual == code for code in np.unique(actual)]
        if counts.accounts.offer(release, outcomes=by_prediction, decisions=by_outcome):
            counts.matrix = actual, predicted

    def release_overall(self) -> None:
        """Offer everyone's confusion counts and, with a binary outcome, the AUC and any Brier score."""
        counts = self.counts
        counts.accounts.distinguish(self._by_outcome[0], self._by_decision[0], *self._rescored)
        self._release_confusion(counts.everyone)
        whole = counts.everyone.outcomes
        if whole and len(self._by_outcome) == 2 and not counts.withholds_errors:
            offer = counts.accounts, whole, self._model.scores, self._test.y
            counts.everyone.auc = whole if offer_auc(*offer) else None
            counts.has_brier = self._model.card.is_probability and offer_score_sum(*offer)

    def release_groups(self) -> None:
        """Offer the confusion counts of the sensitive groups, and then of the strata."""
        for group in self._groups:
            self._release_confusion(group)

    def _release_confusion(self, group: Released) -> None:
        """Set `confusion` and `by_score`, unless the group's outcomes are withheld, or all the errors are.

        `by_score` may be released even if `confusion` is refused.
        """
        if not group.outcomes or self.counts.withholds_errors:
            return
        release = self.counts.accounts.release
        group.confusion = release(group.outcomes, [*self._by_decision, *self._rescored], self._by_outcome)
        group.by_score = group.confusion or release(
            group.outcomes, [self._all, *self._rescored], self._by_outcome
        )


def by_outcome(dataset: Dataset) -> list[np.ndarray]:
    """Return masks of the positives and of the negatives, or one of all rows if the outcome is not binary."""
    y = dataset.test.y
    return [y, ~y] if dataset.has_binary_outcome else [np.ones(len(y), bool)]


def is_binary(model: Model) -> bool:
    """Whether the model makes binary decisions, unlike a multiclass model or a regression with no aim."""
    return model.rule is not None and model.decisions.dtype == bool


def offer_order(group: Released) -> tuple[bool, int]:
    """Return the sort key for offers: single groups before crossings, and small before large.

    Large groups come last because they can afford to have people set aside.
    """
    return group.is_crossing, len(group.members)


def _in_offer_order(groupings: dict[str, list[Released]]) -> list[Released]:
    groups = [group for groups in groupings.values() for group in groups if len(group.members)]
    return sorted(groups, key=offer_order)


def _release_totals(accounts: Accounts, group: Released, labelled: np.ndarray) -> None:
    """Set the group's `totals` and `outcomes`, each of which stays None if it must be withheld.

    `outcomes` covers only `labelled` rows. It is also None if there are none, or if `totals` is withheld.
    """
    start = accounts.whole(group.members)
    totals = [np.ones(len(labelled), bool)]
    if labelled.all():
        group.totals = group.outcomes = accounts.release(start, totals, totals)
        return
    group.totals = accounts.release(start, decisions=totals)
    # Who has an outcome often tells the decision, so their number is a sum of decisions too.
    if group.totals and len((known := group.totals.with_outcome(labelled)).members):
        group.outcomes = accounts.release(known, totals, totals)


def _unreleased_groups(grouping: Grouping) -> list[Released]:
    """Return a `Released` for each of the grouping's labels, with its rows and nothing released yet.

    They are in the labels' order, even those without rows. They are crossings if the grouping has several
    columns.
    """
    ends = np.cumsum(np.bincount(grouping.codes, minlength=len(grouping.labels)))
    parts = np.split(np.argsort(grouping.codes, kind="stable"), ends[:-1])
    return [Released(rows, len(grouping.columns) > 1) for rows in parts]
