"""Sort rows into the groups of each sensitive column, and of each pair of them."""

import math
from dataclasses import replace
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column, people_per_code
from auditfolio.experiments.data.dataset import Grouping
from auditfolio.experiments.data.parsing.no_answer import is_no_answer
from auditfolio.experiments.data.parsing.spelling import find, fold
from auditfolio.findings import CROSS, RARE, UNKNOWN, is_named_group
from auditfolio.study import Sensitive

MAX_UNBANDED = 12
MAX_GROUPS = 300


def groupings(
    sensitive: dict[str, Sensitive],
    columns: dict[str, tuple[Column, np.ndarray]],
    people: np.ndarray,
    held_out: np.ndarray,
    min_people: int,
) -> tuple[Grouping, ...]:
    """Return a Grouping for each sensitive column, then for each pair (intersectional groups).

    `people` and the mask `held_out` cover all rows in use. Groups with under `min_people` people in all those
    rows are pooled. A Grouping's `codes` cover only the held-out rows, and its `everywhere` covers all.
    Raises UserError if a column has too many groups, or if one that the study names is absent or pooled.
    """
    singles = []
    for name, settings in sensitive.items():
        labels, codes = _pool(*_groups(*columns[name], settings), people, min_people)
        named = [label for label in labels if label != RARE]
        if len(labels) > MAX_GROUPS:
            raise UserError(f"sensitive: {name!r} has over {MAX_GROUPS} groups. Merge them under columns.")
        reference = settings.reference and find(settings.reference, named, f"sensitive.{name}.reference")
        yardstick = settings.yardstick and find(settings.yardstick, named, f"sensitive.{name}.yardstick")
        reference_index = _reference(labels, codes, reference)
        singles.append(
            Grouping(name, (name,), labels, codes, reference_index, yardstick or None, settings.may_use)
        )
    crossed = [_cross(first, second, people, min_people) for first, second in combinations(singles, 2)]
    return tuple(_of_held_out(grouping, held_out) for grouping in singles + crossed)


def strata(
    columns: dict[str, tuple[Column, np.ndarray]],
    sensitive: tuple[Grouping, ...],
    people: np.ndarray,
    held_out: np.ndarray,
    min_people: int,
) -> tuple[Grouping, ...]:
    """Return a Grouping for each column of strata, with a group for each value. Small ones are pooled.

    A column that is also among the `sensitive` groupings keeps its groups. The other arguments are as for
    `groupings`. Raises UserError if a column has over MAX_GROUPS values that are not pooled.
    """
    found = []
    for name, (column, values) in columns.items():
        if same := [grouping for grouping in sensitive if grouping.name == name]:
            found += same
            continue
        labels, codes = _pool(*_groups(column, values, Sensitive(), math.inf), people, min_people)
        if len(labels) > MAX_GROUPS or labels == (RARE,):
            raise UserError(
                f"strata: {name!r} has too many different values. Name a column of at most {MAX_GROUPS} "
                "sites or cohorts, or merge its values under columns."
            )
        found.append(_of_held_out(Grouping(name, (name,), labels, codes, reference=0), held_out))
    return tuple(found)


def _of_held_out(grouping: Grouping, held_out: np.ndarray) -> Grouping:
    """Return a grouping of all the rows in use with those codes as `everywhere`, and the held-out `codes`."""
    return replace(grouping, codes=grouping.codes[held_out], everywhere=grouping.codes.astype(np.int32))


def rough_groups(values: pd.Series) -> np.ndarray:
    """Return each row's group code, for checks on the raw table.

    A column of numbers or dates with over MAX_UNBANDED values is cut at its median. Missing values form a
    group of their own.
    """
    if values.dtype != "category" and values.nunique() > MAX_UNBANDED:
        values = (values > values.median()).where(values.notna())
    return pd.factorize(values, use_na_sentinel=False)[0]


def _groups(
    column: Column, values: np.ndarray, settings: Sensitive, max_numbers: float = MAX_UNBANDED
) -> tuple[list[str], np.ndarray]:
    """Return the group labels, ending in UNKNOWN, and each row's index into them.

    Missing values and refusals to answer are unknown. Raises UserError if `bands` is needed but absent, or is
    set for a column that is not numeric. Numbers without `bands` give a group for each value, up to
    `max_numbers`. If a level is itself spelt like UNKNOWN, the unknown rows join it.
    """
    known = ~np.isnan(values)
    known &= ~np.isin(values, [code for code, level in enumerate(column.levels) if is_no_answer(level)])
    if settings.bands and column.kind != "number":
        raise UserError(f"sensitive.{column.name}.bands: the column does not hold numbers. Remove bands.")
    if column.is_category:
        labels = list(column.levels)
        codes = values
    elif settings.bands:
        labels = _band_labels(settings.bands, column.whole)
        codes = np.digitize(values, settings.bands)
    else:
        distinct = np.unique(values[known])
        if len(distinct) > max_numbers:
            raise UserError(
                f"sensitive: {column.name!r} has {len(distinct):,} different numbers. Say where its groups "
                f"begin, as in {column.name}: {{bands: [25, 60]}}."
            )
        labels = [str(column.cell(value)) for value in distinct]
        codes = np.searchsorted(distinct, values)
    folded = [*map(fold, labels), UNKNOWN]
    return [*labels, UNKNOWN], np.where(known, codes, folded.index(UNKNOWN)).astype(int)


def _band_labels(bands: list[float], whole: bool) -> list[str]:
    """Return a label for each range that the edges in `bands` delimit.

    There is one more label than edges, from "under 25" to "60 and over". An inner one reads "25 to 59" if the
    values (`whole`) and the edges are integers, and otherwise "25 to under 60".
    """
    is_integer = whole and all(edge.is_integer() for edge in bands)
    inner = [
        f"{start:.12g} to {end - 1:.12g}" if is_integer else f"{start:.12g} to under {end:.12g}"
        for start, end in pairwise(bands)
    ]
    return [f"under {bands[0]:.12g}", *inner, f"{bands[-1]:.12g} and over"]


def _pool(
    labels: list[str], codes: np.ndarray, people: np.ndarray, min_people: int
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return new labels and codes, without empty groups and with those too small to name pooled as RARE.

    The unknown group is kept at any size. A label that contains RARE, as a crossed one may, is always pooled.
    The pooled group comes last.
    """
    sizes = people_per_code(codes, people, len(labels))
    kept = [
        code
        for code, label in enumerate(labels)
        if (sizes[code] >= min_people and RARE not in label) or (fold(label) == UNKNOWN and sizes[code])
    ]
    lookup = np.full(len(labels), len(kept))
    lookup[kept] = range(len(kept))
    pooled = [RARE] if (lookup[codes] == len(kept)).any() else []
    return (*(labels[code] for code in kept), *pooled), lookup[codes]


def _reference(labels: tuple[str, ...], codes: np.ndarray, wanted: str | None) -> int:
    """Return the reference group's index: that of `wanted` if present, or else of the largest named group.

    Without a named group, it is an unknown group, and failing that the pooled one. Size is counted in rows.
    """
    if wanted in labels:
        return labels.index(wanted)
    sizes = np.bincount(codes, minlength=len(labels))
    return max(
        range(len(labels)), key=lambda code: (is_named_group(labels[code]), labels[code] != RARE, sizes[code])
    )


def _cross(first: Grouping, second: Grouping, people: np.ndarray, min_people: int) -> Grouping:
    """Return the intersectional grouping, with a group for each pair of groups. Small ones are pooled.

    Its reference group is the pair of the two reference groups, or the largest named group if that pair is
    pooled or empty. It has a `yardstick` only if both have one.
    """
    pairs = [f"{one}{CROSS}{other}" for one in first.labels for other in second.labels]
    labels, codes = _pool(pairs, first.codes * len(second.labels) + second.codes, people, min_people)
    reference_label = pairs[first.reference * len(second.labels) + second.reference]
    name = f"{first.name}{CROSS}{second.name}"
    yardstick = (
        f"{first.yardstick}{CROSS}{second.yardstick}" if first.yardstick and second.yardstick else None
    )
    reference_index = _reference(labels, codes, reference_label)
    return Grouping(name, first.columns + second.columns, labels, codes, reference_index, yardstick)
