"""Recognise an event beside a follow-up time, which must not be audited as a plain binary outcome."""

import re

import pandas as pd

from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO_LABEL, fold, words_in
from auditfolio.experiments.tasks.time_to_event import CENSORED_WORDS, EVENT_WORDS

UNIT = r"(time|duration|days?|weeks?|months?|years?)"
# Names that are only used for a follow-up time, with their words joined.
FOLLOW_UP = re.compile(
    rf"(fu|surv|survival|rfs|os|pfs|dfs|efs|event|death|relapse){UNIT}\w*|[dr]time|\w*followup{UNIT}?"
    rf"|{UNIT}(of)?followup|{UNIT}to(event|death|relapse|recurrence|failure|progression)|tte|lenfol"
)
# Names that mean a follow-up time only beside a column that is named like an event.
TIME = re.compile(rf"{UNIT}(in)?{UNIT}?")
EVENT = re.compile(r"f?stat(us)?|event|dead|death|died|relapsed?|recur(red|rence)?|arrest(ed)?|cens\w*")
# A column with fewer distinct values is a planned term, and not an observed time.
MIN_DISTINCT_TIMES = 10


def follow_up_columns(cells: Cells) -> list[str]:
    """Return the columns that seem to hold a follow-up time for the target, the likeliest first.

    The target must be binary, and its values must be codes or words for an event. A column must be named like
    a time, and hold many distinct numbers, of which none is negative.
    """
    target = cells.domain.target
    if not (target.column and target.task_spec.has_binary_outcome) or target.above is not None:
        return []
    values = {fold(value) for value in cells.category(target.column).dropna().unique()} - NO_LABEL
    if not all(value.isdecimal() for value in values - EVENT_WORDS - CENSORED_WORDS):
        return []
    patterns = [FOLLOW_UP, TIME] if _is_named_like_event(target.column) else [FOLLOW_UP]
    named = [name for pattern in patterns for name in cells.table if pattern.fullmatch(_joined(name))]
    times = [name for name in named if name != target.column and _holds_times(cells.typed(name))]
    # A table with several events often pairs them by their initials, as in death and dtime.
    initial = target.column[0].casefold()
    return sorted(dict.fromkeys(times), key=lambda name: name[0].casefold() != initial)


def other_endpoints(cells: Cells) -> list[str]:
    """Return the follow-up times and events of other endpoints, which are not known when a model is used.

    Events are returned only if the table has another follow-up time.
    """
    target = cells.domain.target
    others = [name for name in cells.table if name not in (target.column, target.duration)]
    times = [
        name for name in others if FOLLOW_UP.fullmatch(_joined(name)) and _holds_times(cells.typed(name))
    ]
    events = [name for name in others if EVENT.fullmatch(_joined(name))]
    return times + events if times else []


def _joined(name: str) -> str:
    return "".join(words_in(name))


def _is_named_like_event(name: str) -> bool:
    return any(EVENT.fullmatch(word) for word in words_in(name))


def _holds_times(values: pd.Series) -> bool:
    return pd.api.types.is_float_dtype(values) and values.min() >= 0 and values.nunique() > MIN_DISTINCT_TIMES
