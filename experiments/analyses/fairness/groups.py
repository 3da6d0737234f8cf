"""A group's rates: on all its rows, and on those that may be published."""

from dataclasses import dataclass

import numpy as np

from auditfolio.experiments.context import Context
from auditfolio.experiments.privacy.accounts import Release
from auditfolio.experiments.privacy.disclosure import Released
from auditfolio.experiments.stats.intervals import Rate
from auditfolio.specs.analyses.fairness import Tolerances

# These two need only a group's totals, and the other rates its confusion counts.
TOTALS = ("selection_rate", "base_rate")


@dataclass(frozen=True)
class Bands:
    """In each band of scores: how often the outcome is positive, and how often the scores expect it."""

    observed: list[Rate]
    expected: np.ndarray


@dataclass(frozen=True)
class Group:
    """Every verdict follows from `rates` and `bands`, and every figure from those that are `shown`."""

    label: str
    people: int
    released: Released
    rates: dict[str, Rate]
    bands: Bands
    # A rate that is withheld is absent, and a band that is withheld is empty.
    shown_rates: dict[str, Rate]
    shown_bands: Bands

    @property
    def size(self) -> int:
        return len(self.released.members)

    def release(self, metric: str) -> Release | None:
        return self.released.totals if metric in TOTALS else self.released.confusion


def count(
    context: Context[Tolerances], label: str, released: Released, bands: np.ndarray, expected: np.ndarray
) -> Group:
    test, members, shown_bands = context.dataset.test, released.members, context.disclosure.fairness_bands
    rates = _rates(context, members)

    def rates_of(release: Release | None, totals: bool) -> dict[str, Rate]:
        if release is None:
            return {}
        found = _rates(context, release.rows) if release.set_aside else rates
        return {metric: rate for metric, rate in found.items() if (metric in TOTALS) == totals}

    def by_band(rows: list[np.ndarray], bands: np.ndarray) -> Bands:
        parts = [part[bands[part] == band] for band, part in enumerate(rows)]
        return Bands(
            [Rate.of(test.y[part], test.design[part]) for part in parts],
            np.array([expected[part].mean() if len(part) else np.nan for part in parts]),
        )

    kept = [
        released.bands[band].rows if band in released.bands else members[:0]
        for band in range(shown_bands.max() + 1)
    ]
    return Group(
        label,
        test.design[members].head_count,
        released,
        rates,
        by_band([members] * (bands.max() + 1), bands),
        rates_of(released.totals, totals=True) | rates_of(released.confusion, totals=False),
        by_band(kept, shown_bands),
    )


def _rates(context: Context[Tolerances], rows: np.ndarray) -> dict[str, Rate]:
    y, design, flagged = (
        context.dataset.test.y[rows],
        context.dataset.test.design[rows],
        context.model.decisions[rows],
    )
    return {
        "selection_rate": Rate.of(flagged, design),
        "precision": Rate.of(y[flagged], design[flagged]),
        "true_positive_rate": Rate.of(flagged[y], design[y]),
        "false_positive_rate": Rate.of(flagged[~y], design[~y]),
        "base_rate": Rate.of(y, design),
    }
