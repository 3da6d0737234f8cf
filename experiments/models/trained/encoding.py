"""Turn a Dataset's rows into what a learner needs. Encodings are learnt from the training rows only."""

from dataclasses import dataclass

import numpy as np
from scipy.special import logit, ndtri
from scipy.stats import rankdata

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.privacy_limits import MIN_PEOPLE

# A level's rate is pulled towards the overall rate as if by this many more rows.
SMOOTHING = 20
KNOTS = 33


def _level_effects(index: int, dataset: Dataset) -> np.ndarray:
    """Return a smoothed target encoding: the log-odds or mean of each level, and last of missing values.

    It uses the weighted training rows. Levels with fewer than MIN_PEOPLE of them get the value of all rows
    together.
    """
    train = dataset.train
    count = len(dataset.features[index].levels)
    codes = _codes(train.x[:, index], count)
    overall = train.design.mean(train.y)
    sizes, sums = (np.bincount(codes, train.design.relative * terms, count + 1) for terms in (1, train.y))
    means = (sums + SMOOTHING * overall) / (sizes + SMOOTHING)
    means = np.where(np.bincount(codes, minlength=count + 1) >= MIN_PEOPLE, means, overall)
    return means if dataset.is_amount else logit(means)


def _codes(values: np.ndarray, missing: int) -> np.ndarray:
    """Return category codes as integers, with the code `missing` for NaN."""
    return np.where(np.isnan(values), missing, values).astype(np.intp)


@dataclass(frozen=True)
class TreeEncoding:
    """Encodes rows for trees, one column per feature. A category becomes the rank of its target encoding."""

    ranks: dict[int, np.ndarray]
    # Trees compare 32-bit floats, which cannot tell small steps around a large value apart.
    centres: np.ndarray
    # Numbers are held to the range that may be published, so that no split lies beyond it.
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def fit(cls, dataset: Dataset) -> "TreeEncoding":
        """Learn from the training rows each category's ranks, and each number's publishable median and range.

        Levels are ranked from 1 by their smoothed mean outcome. Those with fewer than MIN_PEOPLE rows share
        one rank. Missing values count as a level.
        """
        ranks = {}
        centres = np.zeros(len(dataset.features))
        for index, column in enumerate(dataset.features):
            values = dataset.train.x[:, index]
            if column.is_category:
                effects = _level_effects(index, dataset)
                seen = np.bincount(_codes(values, len(column.levels)), minlength=len(effects)) >= MIN_PEOPLE
                # Common levels with equal rates stay apart; rare ones stay together.
                ranks[index] = rankdata(effects + 1e-9 * seen * np.arange(1, len(seen) + 1), "dense")
            elif not np.isnan(values).all():
                centres[index] = column.publishable(np.nanmedian(values))
        lows, highs = np.array([(column.low, column.high) for column in dataset.features]).T
        return cls(ranks, centres, lows, highs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return 32-bit columns: categories as ranks, and numbers clipped and centred.

        A missing number stays NaN.
        """
        encoded = np.clip(np.clip(x, self.lows, self.highs) - self.centres, -1e30, 1e30).astype(np.float32)
        for index, ranks in self.ranks.items():
            encoded[:, index] = ranks[_codes(x[:, index], len(ranks) - 1)]
        return encoded


@dataclass(frozen=True)
class SmoothEncoding:
    """Encodes rows as standardised columns, one per feature, followed by missing-value indicators.

    Categories are target-encoded, and numbers are quantile-transformed towards a normal distribution.
    """

    # For a category, no knots and a value for each level. For a number, a curve through its quantiles.
    curves: tuple[tuple[np.ndarray | None, np.ndarray], ...]
    # The indices of the features that get a missing-value indicator.
    flagged: tuple[int, ...]

    @classmethod
    def fit(cls, dataset: Dataset) -> "SmoothEncoding":
        """Learn from the training rows a category's target encoding, and a number's normal scores.

        Both are standardised. A number with no values, or no publishable range, is encoded as 0. Only numbers
        that are missing in at least MIN_PEOPLE rows get an indicator.
        """
        curves: list[tuple[np.ndarray | None, np.ndarray]] = []
        flagged = []
        for index, column in enumerate(dataset.features):
            values = dataset.train.x[:, index]
            if column.is_category:
                table = _level_effects(index, dataset)
                curves.append((None, _standardised(table, table[_codes(values, len(column.levels))])))
                continue
            known = values[~np.isnan(values)]
            if len(known) and not np.isnan(column.low):
                curves.append(_normal_scores(known, column))
            else:
                curves.append((np.zeros(1), np.zeros(1)))
            if len(values) - len(known) >= MIN_PEOPLE:
                flagged.append(index)
        return cls(tuple(curves), tuple(flagged))

    @property
    def owners(self) -> np.ndarray:
        """The index of the feature behind each encoded column."""
        return np.array([*range(len(self.curves)), *self.flagged])

    def __call__(self, x: np.ndarray) -> np.ndarray:
        """Return a column for each feature, and then the indicators of missing values.

        A category gets its level's value. A number gets its normal score, which is interpolated between the
        knots and constant beyond them, or 0 if it is missing.
        """
        encoded = np.empty((len(self.owners), len(x)))
        for index, (knots, table) in enumerate(self.curves):
            if knots is None:
                encoded[index] = table[_codes(x[:, index], len(table) - 1)]
            else:
                encoded[index] = np.nan_to_num(np.interp(x[:, index], knots, table))
        encoded[len(self.curves) :] = np.isnan(x[:, list(self.flagged)]).T
        return encoded.T


def _normal_scores(known: np.ndarray, column: Column) -> tuple[np.ndarray, np.ndarray]:
    """Return knots at publishable quantiles of `known`, and the standardised normal score of each.

    There are at most KNOTS, since repeated ones are dropped.
    """
    ordered = np.sort(known)
    edge = min(0.25, max(0.002, MIN_PEOPLE / len(known)))
    knots = np.unique(
        column.publishable(np.quantile(ordered, np.linspace(edge, 1 - edge, KNOTS), method="nearest"))
    )
    mid_ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / (
        2 * len(known)
    )
    scores = ndtri(mid_ranks.clip(edge / 2, 1 - edge / 2))
    return knots, _standardised(scores, np.interp(known, knots, scores))


def _standardised(table: np.ndarray, in_rows: np.ndarray) -> np.ndarray:
    """Return `table` standardised by the mean and standard deviation of `in_rows`, its values in the data.

    It is clipped to ±3, so that a small category does not dominate every distance. If `in_rows` is constant,
    the result is all zeros.
    """
    spread = in_rows.std()
    return np.clip((table - in_rows.mean()) / spread, -3, 3) if spread > 1e-9 else np.zeros(len(table))
