"""Test the chosen boxes on people who took no part in the choice, each against the band around it."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.analyses.shortcuts_image.boxes import Box
from auditfolio.experiments.analyses.shortcuts_image.rules import LARGER, SMALL, SMALL_AREA, Rule
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages, Swapped
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import REGION, Region


@dataclass(frozen=True)
class Confirmation:
    """The held-out rows on which boxes are confirmed, and the donor of each."""

    audited: AuditedImages
    rows: np.ndarray
    donors: np.ndarray

    def regions(self, boxes: list[Box]) -> tuple[list[Finding[Region]], Rate]:
        """Return a finding for each box with a verdict, or else the strongest, and the first box's flip rate.

        The findings are numbered from 1 in `at`. Suspects come first, then inconclusive boxes, each by
        falling flip rate.
        """
        shape = self.audited.shape
        swaps = self._swap("confirming boxes", [box.mask(shape) for box in boxes])
        inside = dict(zip(boxes, swaps, strict=True))
        rates = {box: self._rate(swap) for box, swap in inside.items()}
        strongest = max(boxes, key=lambda box: rates[box].value)
        # A box that flips too few decisions gets no verdict, whatever its band does.
        tested = [box for box in boxes if box == strongest or rates[box].value >= self._rule(box).min_rate]
        # Unchanged images are scored as changed ones are, so that much of a fast copy's error cancels.
        nothing = np.zeros((shape.height, shape.width), bool)
        unchanged, *bands = self._swap("confirming bands", [nothing, *(box.band(shape) for box in tested)])
        findings = [
            self._finding(box, inside[box], band, unchanged) for box, band in zip(tested, bands, strict=True)
        ]
        findings.sort(key=lambda item: (item.verdict != "suspect", item.verdict is None, -item.figure))
        numbered = [item.updated(at=at) for at, item in enumerate(findings, 1) if item.verdict or at == 1]
        return numbered, rates[boxes[0]]

    def _finding(self, box: Box, inside: Swapped, band: Swapped, unchanged: Swapped) -> Finding[Region]:
        """Return the finding on one box. It has the shifts in log-odds only if they are what confirms it."""
        shape = self.audited.shape
        rule = self._rule(box)
        rate = self._rate(inside)
        band_rate = self._rate(band)
        verdict = rule.verdict(rate, band_rate)
        detail = Region(box=box, frame=(shape.width, shape.height), surroundings=band_rate.value)
        shifts = unchanged.log_odds - inside.log_odds
        band_shifts = unchanged.log_odds - band.log_odds
        design = self.audited.test.design[self.rows]
        shift = float(design.mean(shifts))
        band_shift = float(design.mean(band_shifts))

        def error_of(multiple: float) -> float:
            return self.audited.standard_error(shifts - multiple * band_shifts, self.rows, self.donors)

        if verdict != "suspect" and rule.is_confirmed_by_shift(rate, shift, band_shift, error_of):
            verdict = "suspect"
            detail = detail.updated(shifts=(round(shift, 2), round(band_shift, 2)))
        return rate.estimate().finding(REGION.name, verdict=verdict, detail=detail)

    def _rule(self, box: Box) -> Rule:
        """Return the rule for a box, which is stricter if it is larger than SMALL_AREA."""
        shape = self.audited.shape
        return SMALL if box.area <= SMALL_AREA * shape.width * shape.height else LARGER

    def _swap(self, name: str, masks: list[np.ndarray]) -> list[Swapped]:
        return self.audited.swap(name, self.rows, self.donors, masks)

    def _rate(self, swap: Swapped) -> Rate:
        return self.audited.rate(swap.flips, self.rows, self.donors)
