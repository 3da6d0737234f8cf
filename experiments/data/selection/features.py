"""Which columns are features, which are only analysed, and which are left out."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from auditfolio.errors import UserError
from auditfolio.experiments.data.column import Column, describe, people_per_code
from auditfolio.experiments.data.parsing.spelling import as_text, cell_codes
from auditfolio.experiments.data.personal.identifiers import Personal, why_personal
from auditfolio.experiments.data.selection.rows import Table
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import Domain

MAX_LABEL_LENGTH = 80


class Need(NamedTuple):
    """How a supplied model reads a column."""

    model: str
    is_category: bool = False
    # The values that it is passed, where it tells apart some that our tidying takes for one: `a` and `A`.
    literal: pd.Series | None = None

    def joined(self, other: "Need") -> "Need":
        """Return a Need that satisfies both models.

        It names the model of `other`, and keeps its own `literal` if both have one.
        """
        literal = other.literal if self.literal is None else self.literal
        return Need(other.model, self.is_category or other.is_category, literal)


@dataclass
class Columns:
    """The result of `choose_columns`: by name, each Column with its values in the rows in use.

    `others` can be analysed but are not features. `left_out` gives the reason for each remaining column.
    """

    features: dict[str, tuple[Column, np.ndarray]] = field(default_factory=dict)
    others: dict[str, tuple[Column, np.ndarray]] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)


def reserved_columns(domain: Domain) -> dict[str, str]:
    """The columns that can never be features, and why.

    They are the excluded columns, the scores, the decisions, the id, the weights, the counts, and the
    target with any follow-up time.
    """
    reserved = dict.fromkeys(domain.exclude, "the study excludes it")
    reserved |= dict.fromkeys(domain.score_columns, "it holds a model's scores")
    if domain.id:
        reserved[domain.id] = "it is the id"
    reserved |= {model.decisions: "it holds the decisions" for model in domain.models if model.decisions}
    if domain.weights:
        reserved[domain.weights] = "it holds the weights"
    if domain.counts:
        reserved[domain.counts] = "it holds the counts"
    if domain.target.duration:
        reserved[domain.target.duration] = "it is the outcome's follow-up time"
    if domain.target.column:
        reserved[domain.target.column] = "it is the target"
    return reserved


def choose_columns(table: Table, needs: dict[str, Need]) -> Columns:
    """Sort the table's columns into features, other analysed columns, and those left out.

    `needs` holds the columns that supplied models read. If all models are callable and the study lists no
    `features`, only needed columns are features. Personal or unusable columns are left out, unless they are
    requested or given a `type`. A left-out column that an analysis names is in `others` too. The target is in
    none of the three. Raises UserError if a requested column cannot be used, or if no feature remains.
    Features are in the order of the study's `features`, or else of the table. Other usable columns go into
    `others`, unless a list of `features` leaves them out.
    """
    domain = table.cells.domain
    chosen = Columns()
    requested = _requested_columns(domain, needs)
    reasons = _reasons_to_leave_out(domain, requested)
    # Where every model can be tested for what it reads, nothing else is a feature.
    only_read = bool(needs) and all(model.is_callable for model in domain.models) and not domain.features
    for name in dict.fromkeys([*(domain.features or []), *table.cells.table]):
        is_feature = not only_read or name in (*needs, *domain.needed_features())
        if name in reasons or _is_unlisted(name, domain):
            chosen.left_out[name] = reasons.get(name, "it is not among the study's features")
            continue
        try:
            typed = _as_needed(name, table, needs.get(name))
        except UserError:
            if is_feature:
                raise
            chosen.left_out[name] = "no model reads it"
            continue
        is_declared = name in requested or table.cells.settings(name).type
        reason: str | None = None
        if not is_declared:
            reason = why_private(name, typed, table) or why_unusable(typed, table.rows.people)
        if reason:
            chosen.left_out[name] = str(reason)
        elif is_feature:
            chosen.features[name] = column_of(name, typed, table)
        else:
            chosen.others[name] = column_of(name, typed, table)
    chosen.left_out.pop(domain.target.column or "", None)
    _require_features(chosen, domain)
    _add_named_columns(chosen, table)
    return chosen


def _require_features(chosen: Columns, domain: Domain) -> None:
    """Raise UserError if there is no feature, though some model needs one.

    None is needed for images or texts, or if every model is only columns of the table.
    """
    if not (chosen.features or domain.media_column or all(model.is_columns for model in domain.models)):
        listed = "; ".join(f"{name}: {reason}" for name, reason in list(chosen.left_out.items())[:8])
        raise UserError(f"No column can be a feature ({listed}). List the features in the study.")


def _add_named_columns(chosen: Columns, table: Table) -> None:
    """Add to `chosen.others` the sensitive columns, and those that analyses name, if they were left out.

    Raises UserError if one is the id. They stay in `chosen.left_out` too. The target is never added.
    """
    domain = table.cells.domain
    for name in (*domain.sensitive, *domain.named_columns()):
        if name not in (*chosen.features, *chosen.others, domain.target.column):
            if name == domain.id:
                raise UserError(
                    f"{name!r} is the id, so it cannot be sensitive, a stratum, the time or in the graph."
                )
            chosen.others[name] = column_of(name, table.cells.typed(name), table)


def _reasons_to_leave_out(domain: Domain, requested: set[str]) -> dict[str, str]:
    """Return the columns whose role in the study keeps them from being features, with the reasons.

    The time, the split column and hidden sensitive columns are spared if they are `requested`. The reserved
    columns never are.
    """
    reasons = reserved_columns(domain)
    if domain.time and domain.time.column not in (*requested, *reasons):
        reasons[domain.time.column] = "it dates the rows"
    if domain.split_column and domain.split_column not in requested:
        reasons[domain.split_column] = "it splits the rows by time"
    for name in domain.hidden_from_trained:
        if name not in (*requested, *reasons):
            reasons[name] = "it is sensitive, and the study does not ask that models read it"
    return reasons


def _is_unlisted(name: str, domain: Domain) -> bool:
    """Whether the study lists its features, without this column.

    An exposure or an offset needs no listing.
    """
    return bool(domain.features and name not in (*domain.features, *domain.offset_columns))


def _requested_columns(domain: Domain, needs: dict[str, Need]) -> set[str]:
    """Return the columns that a supplied model reads or `features` lists.

    Raises UserError if one is reserved, or if the study lists `features` and omits one that a model reads.
    """
    reserved = reserved_columns(domain)
    requesters = {name: f"The model {need.model!r} reads" for name, need in needs.items()}
    requesters |= dict.fromkeys(domain.features or [], "features lists")
    for name, requester in requesters.items():
        if name in reserved:
            raise UserError(f"{requester} {name!r}, which cannot be a feature, because {reserved[name]}.")
        if _is_unlisted(name, domain):
            raise UserError(f"{requester} the column {name!r}. Add it to features.")
    return set(requesters)


def _as_needed(name: str, table: Table, need: Need | None) -> pd.Series:
    """Return a column typed as the supplied model reads it, or as we type it if `need` is None.

    The need is also ignored for a column that the raw frame lacks. Numbers come from the raw frame where it
    has them. Raises UserError if a cell does not fit the type.
    """
    cells = table.cells
    if need is None or name not in table.raw:
        return cells.typed(name)
    raw = table.raw[name]
    if need.literal is not None:
        return _literal_category(cells.category(name), need.literal)
    typed = cells.category(name) if need.is_category else cells.typed(name)
    # pandas' reader can differ from ours in a number's last bit.
    return raw.astype(float) if types.is_float_dtype(typed) and types.is_numeric_dtype(raw) else typed


def _literal_category(tidy: pd.Series, raw: pd.Series) -> pd.Series:
    """Return a categorical with a level for each raw value in `raw`.

    A raw value that is not text takes its level from `tidy`. Values that would look alike, and empty texts,
    are shown in quotation marks. None gets the level "None" if there is another kind of missing value too.
    """
    pairs = cell_codes(raw) * (len(tidy.cat.categories) + 1) + tidy.cat.codes.to_numpy() + 1
    _, firsts, codes = np.unique(pairs, return_index=True, return_inverse=True)
    values = raw.iloc[firsts].tolist()
    levels = tidy.iloc[firsts].tolist()
    labels = pd.Series(
        [
            as_text(value) if isinstance(value, str) else level
            for value, level in zip(values, levels, strict=True)
        ],
        dtype=object,
    )
    unclear = (labels.duplicated(keep=False) & labels.notna()) | (labels == "")
    labels[unclear] = [repr(value) for value, quoted in zip(values, unclear, strict=True) if quoted]
    labels[[value is None and labels.isna().sum() > 1 for value in values]] = "None"
    return pd.Series(pd.Categorical(labels.to_numpy()[codes]), raw.index)


def why_private(name: str, typed: pd.Series, table: Table) -> Personal | None:
    """Return why none of a column's values may be shown, even on request, or None if they may.

    A single column by which people were inferred is an identifier if it holds categories or whole numbers,
    and is not private if it holds fractions. Any other column is judged by `why_personal`. The study's
    `personal` setting overrules both.
    """
    is_declared = table.cells.settings(name).personal is not None
    if table.rows.person_columns == [name] and not is_declared and not types.is_datetime64_any_dtype(typed):
        is_code = typed.dtype == "category" or (typed.dropna() % 1 == 0).all()
        return Personal.IDENTIFIER if is_code else None
    return why_personal(name, typed, table.cells)


def column_of(name: str, typed: pd.Series, table: Table) -> tuple[Column, np.ndarray]:
    """Return a Column and its float values.

    A column that `why_private` flags, even one of numbers, becomes a category of which no level may be named.
    For other columns, the published range includes the extremes only if the study publishes rows.
    """
    order = table.cells.settings(name).order
    people = table.rows.people
    if why_private(name, typed, table):
        codes = typed.astype("category").cat.rename_categories(str)
        column, values = describe(codes, name, people, order)
        return replace(column, common=(), is_private=True), values
    return describe(typed, name, people, order, whole_range=table.cells.domain.publish.rows)


def why_unusable(typed: pd.Series, people: np.ndarray) -> str | None:
    """Return why a column that nobody requested makes no sense as a feature, or None if it does.

    It may be empty, be constant with no missing value, or be filled in fewer than twice MIN_PEOPLE rows. A
    category is also unusable if its texts average over MAX_LABEL_LENGTH characters, or if over 90% of its
    rows have levels of fewer than MIN_PEOPLE people. Over half is enough if it has more than one level for
    every four rows.
    """
    known = typed.notna().to_numpy()
    distinct = typed.nunique()
    if distinct == 0:
        return "it is empty"
    if distinct == 1 and known.all():
        return "it has one value"
    if known.sum() < 2 * MIN_PEOPLE:
        return f"it has fewer than {2 * MIN_PEOPLE} values"
    if typed.dtype != "category":
        return None
    codes = typed.cat.codes.to_numpy(np.int64)[known]
    levels = typed.cat.categories
    rare_share = (people_per_code(codes, people[known], len(levels)) < MIN_PEOPLE)[codes].mean()
    if rare_share > 0.9 or (rare_share > 0.5 and distinct > len(codes) / 4):
        return "it is free text or an identifier"
    return "it is free text" if levels.str.len().to_numpy()[codes].mean() > MAX_LABEL_LENGTH else None
