"""Whether the model uses a cue, tested by giving each image the cue of another.

Any edit flips some decisions of a weak model. So the control takes the cue from an image with the same
decision, and the test from one with another decision.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.acquisition import Labelled, Measured, class_scores
from auditfolio.experiments.analyses.shortcuts_image.cues import BORDER_WIDTH, CUES, RIM_WIDTH, frame
from auditfolio.experiments.analyses.shortcuts_image.rules import SPREAD
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.context import Context
from auditfolio.experiments.models.media.model import Predictions, batches
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import BORDER, CUE_RELIANCE, Reliance, Told
from auditfolio.specs.settings import WithEffort

# A cue other than the border is tested only if it tells the label with this AUC.
WORTH_TESTING = 0.7
MAX_PAIRS = 200
# The test stops after this many pairs if their flip rate is significantly below the suspect one.
FIRST_PAIRS = 48
# Each decision needs this many people.
MIN_DECIDED = 5


def reliance_on_cues(
    context: Context[WithEffort], audited: AuditedImages, measured: Measured, told: list[Finding[Told]]
) -> Iterator[Finding[Reliance]]:
    """Yield the test of the border, and of each other cue that `told` shows to go with the label.

    Each follows the decision on the class that the cue tells best. Nothing is yielded for a class that the
    model nearly always or nearly never picks.
    """
    labels = {str(each.at): each.detail.label for each in told if each.figure >= WORTH_TESTING}
    commonest = int(np.bincount(audited.decisions).argmax()) if context.dataset.is_multiclass else 1
    tests = [
        _Test(context, audited, measured, cue, label)
        for cue, label in ({"border": commonest} | labels).items()
        if cue == "border" or cue in CUES
    ]
    yield from context.step(
        "swapping cues",
        lambda test: test.finding(goes_with_label=test.cue in labels),
        [test for test in tests if test.has_both_decisions],
    )


@dataclass(frozen=True)
class _Test:
    """The test of one cue, on the decision for or against the class `label`."""

    context: Context[WithEffort]
    audited: AuditedImages
    measured: Measured
    cue: str
    label: int

    @property
    def _is_picked(self) -> np.ndarray:
        """A mask over the sample of the rows for which the model picks the class."""
        return np.asarray(self.audited.decisions[self.measured.rows] == self.label)

    @property
    def has_both_decisions(self) -> bool:
        design = self.audited.test.design[self.measured.rows]
        return min(design[side].head_count for side in (self._is_picked, ~self._is_picked)) >= MIN_DECIDED

    def finding(self, goes_with_label: bool) -> Finding[Reliance]:
        """Return the flip rate with its verdict. The performance is measured only if the rate is large."""
        rng = self.context.rng()
        hosts = np.arange(min(MAX_PAIRS, len(self.measured.rows)))
        unlike, alike = (self._donors(hosts, is_alike, rng) for is_alike in (False, True))
        flips = self._flips(hosts[:FIRST_PAIRS], unlike[:FIRST_PAIRS])
        if self._rate(flips, unlike).estimate().high >= SPREAD.min_rate and len(hosts) > FIRST_PAIRS:
            flips = np.concatenate([flips, self._flips(hosts[FIRST_PAIRS:], unlike[FIRST_PAIRS:])])
        rate = self._rate(flips, unlike)
        detail = Reliance(label=self.label)
        verdict = None
        if rate.value >= SPREAD.min_rate:
            control = self._rate(self._flips(hosts[: len(flips)], alike[: len(flips)]), alike)
            is_content = self.measured.is_content(self.cue, self._is_picked)
            verdict = None if is_content else SPREAD.verdict(rate, control)
            performance = self._performance(hosts) if verdict or goes_with_label else {}
            detail = Reliance(label=self.label, control=control.value, is_content=is_content, **performance)
        metric, at = (BORDER.name, None) if self.cue == "border" else (CUE_RELIANCE.name, self.cue)
        return rate.estimate().finding(metric, at=at, verdict=verdict, detail=detail)

    def _donors(self, hosts: np.ndarray, is_alike: bool, rng: np.random.Generator) -> np.ndarray:
        """Return, for each host, the position in the sample of a row with the same or the other decision."""
        is_picked = self._is_picked
        donors = np.empty_like(hosts)
        for side in (False, True):
            pool = rng.permutation(np.flatnonzero(is_picked == (side == is_alike)))
            donors[is_picked[hosts] == side] = np.resize(pool, (is_picked[hosts] == side).sum())
        return donors

    def _rate(self, flips: np.ndarray, donors: np.ndarray) -> Rate:
        """Return the rate of these flips of the sample's first rows."""
        rows = self.measured.rows
        return self.audited.rate(flips, rows[: len(flips)], rows[donors[: len(flips)]])

    def _flips(self, hosts: np.ndarray, donors: np.ndarray) -> np.ndarray:
        """Return whether the decision on the class changes when each host gets its donor's cue."""
        return np.asarray((self._swapped(hosts, donors).decisions == self.label) != self._is_picked[hosts])

    def _swapped(self, hosts: np.ndarray, donors: np.ndarray) -> Predictions:
        """Return the predictions for the hosts with their donors' cue. Both are positions in the sample."""

        def edit(images: np.ndarray, batch: np.ndarray) -> np.ndarray:
            if self.cue == "border":
                border = frame(self.audited.shape, BORDER_WIDTH)
                return np.where(border, self.audited.read(self.measured.rows[donors[batch]]), images)
            values = self.measured.cues[self.cue]
            return CUES[self.cue].match(images, values[hosts[batch]], values[donors[batch]])

        return self._scored(hosts, edit)

    def _scored(self, hosts: np.ndarray, edit: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Predictions:
        """Return the predictions for the edited hosts. `edit` takes images and their indices in `hosts`."""
        parts = []
        for batch in batches(np.arange(len(hosts)), self.audited.shape):
            images = self.audited.read(self.measured.rows[hosts[batch]])
            parts.append(
                self.audited.model.screen_and_confirm(edit(images, batch).clip(0, 1).astype(np.float32))
            )
        return Predictions.joined(parts)

    def _performance(self, hosts: np.ndarray) -> dict[str, float]:
        """Return the fields of Reliance that give AUCs, or none if too few hosts have each outcome."""
        rows = self.measured.rows[hosts]
        labelled = Labelled.of(self.context, rows)
        if self.label not in labelled.classes:
            return {}

        def auc(scores: np.ndarray) -> float:
            return labelled.auc(self.label, scores[labelled.is_known]).value

        # The sample is in random order, so its reverse gives each host a random donor.
        shuffled = self._swapped(hosts, hosts[::-1])
        figures = {
            "auc": auc(class_scores(self.context, self.label)[rows]),
            "auc_without": auc(shuffled.chances[:, self.label]),
        }
        if self.cue == "border":
            margin = frame(self.audited.shape, RIM_WIDTH)
            typical = self.audited.read(rows[:FIRST_PAIRS]).mean(0)
            hidden = self._scored(hosts, lambda images, _: np.where(margin, images, typical))
            figures["auc_without_middle"] = auc(hidden.chances[:, self.label])
        return figures
