"""Profile a table for `init`: find the settings that its study needs, and suggest others."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.media.collections import PART
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.one_hot import likely_sets
from auditfolio.experiments.data.parsing.spelling import (
    NO,
    NO_LABEL,
    YES,
    find,
    fold,
    is_code,
    past_participle,
    words_in,
)
from auditfolio.experiments.data.personal.identifiers import why_personal
from auditfolio.experiments.data.placeholders import placeholder_notice, undeclared_placeholders
from auditfolio.experiments.data.points import round_step
from auditfolio.experiments.data.readers.naming import named_columns
from auditfolio.experiments.data.readers.tables import fetch
from auditfolio.experiments.data.selection.counts import likely_counts
from auditfolio.experiments.data.selection.features import why_unusable
from auditfolio.experiments.data.selection.groups import MAX_UNBANDED
from auditfolio.experiments.data.selection.incomplete_rows import decisions_in
from auditfolio.experiments.data.selection.persons import MAX_ROWS_A_NAME, person_columns
from auditfolio.experiments.data.table_info import DICOM_PATIENT
from auditfolio.experiments.profiling.follow_up import follow_up_columns, other_endpoints
from auditfolio.experiments.profiling.media import likely_strata, unread_media
from auditfolio.experiments.tasks.binary import usual_positive
from auditfolio.experiments.tasks.time_to_event import event_values
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.study import Domain, Target

SENSITIVE = re.compile(
    r"sex|gender|race|ethnic\w*|afam|age|marital|married|single|religion|disab\w+|nationality|minority"
)
CHANGEABLE = re.compile(
    r"amount|amt|loan|debt|term|duration|income|savings?|balance|expenses|price|hours|limit"
)
SCORE = re.compile(r"score|prob\w*|pred\w*")
BIRTH = re.compile(r"birth\w*|born|dob")
# Nobody can change the calendar.
CALENDAR = re.compile(r"year|yr|season|quarter|month|mnth|week|weekday|day|hour|hr")
DECISION = re.compile(
    r"decision|select(ed)?|hired?|approv(ed?|al)|call(ed|back)?|admit(ted)?|accept(ed)?|reject(ed)?|den(y|ied)"
    r"|declined?|refused?|granted|offer(ed)?|shortlist(ed)?|promoted|interview(ed)?"
)
# More values than this, beside the positive ones, are no list of negative ones.
MAX_NEGATIVES = 20
# The target's parts are sought in this many rows, if there are several rows to each column.
SUM_ROWS = 2000
MIN_ROWS_PER_COLUMN = 3


@dataclass
class TableProfile:
    """What `init` learns from a table: settings to write, suggestions, and notices for the author."""

    target: dict[str, Any]
    settings: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)
    sensitive: dict[str, Any] = field(default_factory=dict)
    likely_sensitive: dict[str, Any] = field(default_factory=dict)
    likely_strata: list[str] = field(default_factory=list)
    # The tags of DICOM files say whose each image is.
    has_dicom_patients: bool = False
    actions: dict[str, Any] = field(default_factory=dict)
    ids: list[str] = field(default_factory=list)
    scores: list[str] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    # The columns that give the target away: those that add up to it, or those of other endpoints.
    parts: list[str] = field(default_factory=list)
    classes: list[str] = field(default_factory=list)
    typical_value: float | None = None
    # A column that seems to count the people in each row, although the study does not say so.
    counts: str | None = None
    # What the author must know, since it may make the audit answer another question than theirs.
    notices: list[str] = field(default_factory=list)
    # Notices on numbers such as -999. They are only for the study file, since loading the table prints them.
    placeholders: list[str] = field(default_factory=list)


def profile_table(domain: Domain, folder: Path, is_uncensored: bool = False) -> TableProfile:
    """Read the domain's table and return its profile. Raises UserError if the target is unusable.

    A target that seems to have a follow-up time is unusable without a horizon, unless `is_uncensored`.

    Only `data` is read, and it is downloaded if need be. A cell that does not fit its column's type also
    raises UserError. At most four actions are suggested, and none for images or texts. If the study has no
    `id` and exactly one column seems to identify people, the profile sets it as the id.
    """
    fetched = fetch(domain.data, domain, folder, None, named_columns(domain))
    dropped = [domain.media_column]
    if fetched.info.is_collection:
        dropped.append(PART)
    table = fetched.table.drop(columns=dropped, errors="ignore")
    cells = Cells(table, domain, fetched.info)
    if not (domain.target.horizon or is_uncensored):
        _ask_for_horizon(cells)
    profile = TableProfile(
        _target_settings(cells, domain.target) if domain.target.column else _decision_labels(cells)
    )
    if not domain.media_column and not all(model.supplied for model in domain.models):
        profile.notices += unread_media(table.drop(columns=domain.exclude, errors="ignore"), fetched.info)
    profile.counts = likely_counts(cells)
    sets = likely_sets(table, skip={domain.key_column, *domain.sensitive, *domain.score_columns})
    profile.columns = {name: {"one_hot": members} for name, members in sets.items()}
    repeated = [] if domain.id else person_columns(cells, np.arange(len(table)))
    profile.has_dicom_patients = repeated == [DICOM_PATIENT]
    # Left as a suggestion, the id would be found afresh by each build, and might change with the table.
    if len(repeated) == 1 and not profile.has_dicom_patients:
        profile.settings["id"] = repeated[0]
    profile.likely_strata = likely_strata(cells)
    names = _columns_to_profile(cells, profile)
    if domain.target.task_spec.is_regression or domain.target.above is not None:
        _profile_numeric_target(cells, names, profile)
    elif domain.target.horizon:
        _profile_endpoints(cells, names, profile)
    elif domain.target.column:
        _profile_categorical_target(cells, profile)
    for name in names:
        if name not in profile.parts or name in domain.sensitive:
            _profile_column(name, cells, profile)
    profile.actions = {} if domain.media_column else dict(list(profile.actions.items())[:4])
    return profile


class HorizonNeeded(UserError):
    """The target seems to be an event with a follow-up time, and the study gives no horizon."""


def _ask_for_horizon(cells: Cells) -> None:
    """Raise HorizonNeeded if the table seems to have a follow-up time for the target."""
    times = follow_up_columns(cells)
    if not times:
        return
    event = str(cells.domain.target.column)
    options = shlex.join(["--event", event, "--duration", times[0], "--horizon", "TIME"])
    raise HorizonNeeded(
        f"{event!r} looks like an event, and {times[0]!r} like its follow-up time. People who were followed "
        "only briefly would count as free of the event, and every rate would be wrong. By what time should "
        f"the event be predicted? Give {options}, in the unit of {times[0]!r}, whose median is "
        f"{_rounded(cells.number(times[0]).median()):,}. If the outcome is known for everyone, or "
        f"{times[0]!r} is not a follow-up time, add --no-horizon."
    )


def _profile_endpoints(cells: Cells, others: list[str], profile: TableProfile) -> None:
    """Add to `profile` those of the `others` that record another endpoint, with a notice.

    They are sought only if the study supplies no model and lists no `features`.
    """
    domain = cells.domain
    if _only_trains(domain) and not (domain.features or domain.media_column):
        profile.parts = [name for name in other_endpoints(cells) if name in others]
    if profile.parts:
        profile.notices.append(
            f"The study excludes {' and '.join(map(repr, profile.parts))}, which seem to be recorded during "
            "follow-up. A model cannot know them when it predicts."
        )


def _columns_to_profile(cells: Cells, profile: TableProfile) -> list[str]:
    """Return the sensitive columns and the possible features: those with no role in the study or profile.

    They are in the table's order. If the study lists its `features`, only those are possible. A column of
    recorded decisions, and the study's own `id`, are not left out.
    """
    domain = cells.domain
    skipped = {
        domain.target.column,
        domain.target.duration,
        *domain.strata,
        domain.weights,
        domain.counts,
        *domain.score_columns,
        *profile.settings.values(),
        *domain.exclude,
        DICOM_PATIENT,
        *(name for settings in profile.columns.values() for name in settings["one_hot"]),
    }
    skipped -= set(domain.sensitive)
    listed = (*domain.features, *domain.sensitive) if domain.features else cells.table
    return [name for name in cells.table if name not in skipped and name in listed]


def _only_trains(domain: Domain) -> bool:
    """Whether the study supplies no model."""
    return not any(model.supplied for model in domain.models)


def _profile_numeric_target(cells: Cells, others: list[str], profile: TableProfile) -> None:
    """Add to `profile` the target's rounded median, and any of the `others` that add up to it, with a notice.

    Such parts are sought only in a study of a table that supplies no model and lists no `features`.
    """
    domain = cells.domain
    name = str(domain.target.column)
    profile.typical_value = _rounded(cells.number(name).median())
    if _only_trains(domain) and not (domain.features or domain.media_column):
        profile.parts = _target_parts(cells, name, others)
    if profile.parts:
        profile.notices.append(
            f"{name!r} follows exactly from {' and '.join(map(repr, profile.parts))}, by adding or "
            "subtracting. A model would only repeat the sum, so the study excludes them."
        )


def _profile_categorical_target(cells: Cells, profile: TableProfile) -> None:
    """Add to `profile` a multiclass target's classes of at least MIN_PEOPLE rows, and at most one notice.

    For images or texts, a notice says that the positive class is a guess, if the study names none and the two
    values are not yes and no. For a table with no supplied model, a notice says that the target will not be
    audited, if its name or a common value sounds like a decision.
    """
    domain = cells.domain
    target = domain.target
    name = str(target.column)
    counts = cells.category(name).value_counts(sort=False)
    values = [value for value in counts.index[counts >= MIN_PEOPLE] if fold(value) not in NO_LABEL]
    if target.task_spec.is_multiclass:
        profile.classes = values
    if domain.media_column:
        is_yes_or_no = set(map(fold, values)) <= YES | NO
        if target.task_spec.has_binary_outcome and not target.positive and not is_yes_or_no:
            profile.notices.append(
                f"The rarer class, {quote_cells(profile.target['positive'])}, is treated as the positive one"
                ". If that is wrong, change target.positive."
            )
    elif _only_trains(domain) and any(_mentions(DECISION, text) for text in (name, *values)):
        positives = np.atleast_1d(profile.target.get("positive", "VALUE")).tolist()
        options = ["--decision", name, *(part for value in positives for part in ("--positive", value))]
        profile.notices.append(
            f"{name!r} looks like a decision. This study will not audit those decisions: it trains new "
            "models to predict them, and every rate on the site will be a new model's. To audit the "
            "decisions themselves, delete audit.yml and run init without --target, and with: "
            f"{shlex.join(options)}"
        )


def _target_parts(cells: Cells, target: str, others: list[str]) -> list[str]:
    """Return the columns of which the target is a plain sum or difference, or [] if there are none.

    Only the first SUM_ROWS rows are tested, and only numeric columns with no missing value there. It is also
    [] if there are too few rows for the number of columns. The match need only be within a thousandth of the
    target's standard deviation. Rows without a target are ignored.
    """
    typed = pd.DataFrame({name: cells.typed(name)[:SUM_ROWS] for name in others}).select_dtypes(float)
    y = cells.number(target)[:SUM_ROWS]
    typed = typed[np.isfinite(y)] if len(typed.columns) else typed
    x = typed.loc[:, np.isfinite(typed).all()]
    y = y[np.isfinite(y)]
    if not 0 < MIN_ROWS_PER_COLUMN * x.shape[1] < len(x):
        return []
    signs = np.linalg.lstsq(x.to_numpy(), y.to_numpy(), rcond=None)[0].round().clip(-1, 1)
    return list(x.columns[signs != 0]) if np.allclose(x.to_numpy() @ signs, y, 0, y.std() / 1000) else []


def _mentions(pattern: re.Pattern[str], name: str) -> bool:
    """Whether any word of `name` matches the pattern in full."""
    return any(pattern.fullmatch(word) for word in words_in(name))


def _profile_column(name: str, cells: Cells, profile: TableProfile) -> None:
    """Record a column in `profile` as sensitive, an id, a date, a score or an action, if it seems one.

    Only the first role that fits is recorded. The study's sensitive columns go in `sensitive`, and those
    guessed from the name in `likely_sensitive`. Any other personal or unusable column is skipped, unless it
    is personal with few rows for each value, which makes it an id. A date with missing values, or of birth,
    is not recorded as a date. Scores are guessed from the name. An action is any other number with over two
    values that is not named like part of the calendar, and goes first if it sounds changeable.
    A placeholder such as -999 gets a notice, and counts towards no band or step.
    """
    domain = cells.domain
    typed = cells.typed(name)
    personal = why_personal(name, typed, cells)
    reason = personal or why_unusable(typed, np.arange(len(typed)))
    is_number = pd.api.types.is_float_dtype(typed)
    if not reason and (found := undeclared_placeholders(name, typed, cells)):
        profile.placeholders.append(placeholder_notice(name, found, cells))
        typed = typed[~typed.isin(found)]
    typed = typed[np.isfinite(typed)] if is_number else typed
    if name in domain.sensitive:
        bands = _bands(typed) if is_number else {}
        profile.sensitive[name] = bands | domain.sensitive[name].model_dump(exclude_defaults=True)
    elif reason:
        # A name that very many rows share is no one person's.
        if personal and typed.count() <= MAX_ROWS_A_NAME * typed.nunique():
            profile.ids.append(name)
    elif pd.api.types.is_datetime64_any_dtype(typed) and not _mentions(BIRTH, name):
        if not typed.hasnans:
            profile.dates.append(name)
    elif _mentions(SENSITIVE, name):
        profile.likely_sensitive[name] = _bands(typed) if is_number else {}
    elif is_number and _mentions(SCORE, name):
        profile.scores.append(name)
    elif is_number and typed.nunique() > 2 and not _mentions(CALENDAR, name):
        step = round_step(typed.quantile(0.99) - typed.quantile(0.01), bool((typed % 1 == 0).all()))
        action = {name: {"step": _rounded(step), "cost": 1}}
        # Columns that sound changeable go first, since only the first few are suggested.
        if _mentions(CHANGEABLE, name):
            profile.actions = action | profile.actions
        else:
            profile.actions = profile.actions | action


def _bands(values: pd.Series) -> dict[str, Any]:
    """Return a `bands` setting at the values' terciles, or {} for at most MAX_UNBANDED distinct values.

    The edges are rounded to four significant digits. Equal terciles give one edge.
    """
    if values.nunique() <= MAX_UNBANDED:
        return {}
    return {
        "bands": [
            _rounded(edge) for edge in np.unique(values.quantile([1 / 3, 2 / 3], interpolation="higher"))
        ]
    }


def _rounded(number: float) -> float:
    """Round to four significant digits, giving an int where the result is whole."""
    rounded = float(f"{number:.4g}")
    return int(rounded) if rounded.is_integer() else rounded


def _target_settings(cells: Cells, target: Target) -> dict[str, Any]:
    """Return the target's settings with the positive values spelt out, so that the author sees the choice.

    Raises UserError if a binary target has no `positive` and not exactly two values, if a positive value is
    not in the column, or if no values or over MAX_NEGATIVES are negative. A target that is not binary, or is
    cut by `above`, keeps its settings as given. Several negative values are listed too. A collection's two
    class names become the labels, unless they are mere codes.
    """
    written = target.model_dump(exclude_defaults=True)
    if target.above is not None or not target.task_spec.has_binary_outcome:
        return written
    if target.horizon:
        events = event_values(cells.category(str(target.column)), target)
        written |= {"event": written.pop("column"), "horizon": f"{target.horizon:.10g}"}
        return (
            dict.fromkeys(["event", "duration", "horizon"])
            | written
            | {"positive": events if len(events) > 1 else events[0]}
        )
    counts = cells.category(str(target.column)).value_counts()
    values = [value for value in counts.index if len(counts) <= 2 or fold(value) not in NO_LABEL]
    if not target.positive and len(values) != 2:
        raise UserError(
            f"{target.column!r} has {len(values):,} values ({quote_cells(*values[:8])}), not two. "
            "For a numeric target, give --task regression; for classes, --task multiclass. To make it binary"
            ", give --positive VALUE (it may be repeated) or --above NUMBER."
        )
    positives = [
        find(value, counts.index, "--positive")
        for value in target.positive or [values[usual_positive(values, target)]]
    ]
    negatives = [value for value in values if value not in positives]
    if not negatives:
        raise UserError(
            f"Every value of {target.column!r} is named as positive ({quote_cells(*positives[:8])}), so no "
            "row is negative. Give --positive only for the outcome that is predicted."
        )
    if len(negatives) > MAX_NEGATIVES:
        raise UserError(
            f"{target.column!r} has {len(values):,} values. For classes, add --task multiclass. For a "
            "numeric target, give --task regression or --above NUMBER in place of --positive."
        )
    written["positive"] = positives if len(positives) > 1 else positives[0]
    # A folder's name says more than the column that stands for it.
    if cells.info.is_collection and len(values) == 2 and not any(map(is_code, values)):
        written = {"label": positives[0], "negative_label": negatives[0]} | written
    return written | ({"negative": negatives} if len(negatives) > 1 else {})


def _decision_labels(cells: Cells) -> dict[str, Any]:
    """Return the target's settings for a study with no outcome, with neutral labels for its decisions.

    Raises UserError if it is unclear which decision is positive. The settings are unchanged if they have a
    `label`, or if the first model has no recorded decisions. Otherwise the label is a past participle such as
    "hired", or else "COLUMN is VALUE".
    """
    written = cells.domain.target.model_dump(exclude_defaults=True)
    model = cells.domain.models[0]
    if not model.decisions or "label" in written:
        return written
    values = list(decisions_in(cells, model.decisions).cat.categories)
    positives = [find(value, values, "--positive") for value in model.positive_classes]
    if not positives and not {fold(value) for value in values} <= YES | NO:
        raise UserError(
            f"Say with --positive which value of {model.decisions!r} is the positive decision: "
            f"{quote_cells(*values[:8])}."
        )
    named = " or ".join(positives or [value for value in values if fold(value) in YES])
    if word := past_participle(model.decisions if fold(named) in YES else named):
        return written | {"label": word}
    return written | {
        "label": f"{model.decisions} is {named}",
        "negative_label": f"{model.decisions} is not {named}",
    }
