"""A time-to-event outcome as a binary one: whether the event occurred by a horizon."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, quote_cells
from auditfolio.experiments.data.censoring import FollowUp
from auditfolio.experiments.data.column import binary_column
from auditfolio.experiments.data.parsing.cells import Cells
from auditfolio.experiments.data.parsing.spelling import NO, NO_LABEL, YES, find, fold, words_in
from auditfolio.experiments.data.task import Labels
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.results.artifacts import Outcome
from auditfolio.study import Target

EVENT_WORDS = {*YES, "dead", "died", "death", "deceased", "event"}
CENSORED_WORDS = {*NO, "alive", "living", "censored"}
TIME_UNITS = ("hours", "days", "weeks", "months", "years")


@dataclass(frozen=True)
class TimeToEvent(Binary):
    """The `Task` for an event with a follow-up time. Rows that are censored have no outcome."""

    def read(self, cells: Cells, people: np.ndarray) -> Labels:
        """Return the labels with the follow-up: 1 for an event by the horizon, and NaN if that is unknown.

        A row is 0 if it was followed to the horizon without the event, or had a competing event. Raises
        UserError if the event's values are unclear, a time is negative, no event occurs by the horizon, or no
        row reaches it.
        """
        target = self.target
        assert target.column and target.duration and target.horizon
        status = cells.category(target.column)
        events, competing, censored = _meanings(status, target)
        duration = _durations(cells, target)
        time = np.where(status.isin(events + competing + censored), duration.clip(max=target.horizon), np.nan)
        follow_up = FollowUp(time, status.isin(censored).to_numpy() & (time < target.horizon), target.horizon)
        has_event = status.isin(events) & (duration <= target.horizon)
        if not has_event.any():
            raise UserError(
                f"target.horizon: no event occurred by {target.horizon:,.10g}. Give the horizon in the unit "
                f"of {target.duration!r}. Setting unit does not convert it."
            )
        labels = has_event.astype(float).where(follow_up.is_known)
        return Labels(labels, _outcome(target, events), binary_column(target.column), [], {}, follow_up)


def _durations(cells: Cells, target: Target) -> np.ndarray:
    """Return the follow-up times, with NaN where missing. Raises UserError if they cannot be used."""
    name = str(target.duration)
    duration = cells.number(name).to_numpy()
    if (is_wrong := (duration < 0) | np.isinf(duration)).any():
        raise UserError(
            f"target.duration: {name!r} is negative or infinite in {is_wrong.sum():,} rows, first in row "
            f"{cells.table.index[is_wrong][0]}. Correct them, or leave them out."
        )
    if not (duration >= target.horizon).any():
        raise UserError(
            f"target.horizon: nobody was followed for as long as {target.horizon:,.10g}. Give the horizon in "
            f"the unit of {name!r}, and within the follow-up."
        )
    return np.asarray(duration)


def event_values(status: pd.Series, target: Target) -> list[str]:
    """Return the values of the categorical `status` that mean the event. Raises UserError if that is unclear.

    They are the study's `positive`. Without it, every value must be a plain word for yes or no. Codes such as
    1 and 2 are refused, and so is a column named for censoring, since conventions differ.
    """
    values = _values(status)
    if target.positive:
        return [find(value, values, "target.positive") for value in target.positive]
    events = [value for value in values if fold(value) in EVENT_WORDS]
    are_plain = set(map(fold, values)) - set(map(fold, target.competing)) <= EVENT_WORDS | CENSORED_WORDS
    may_mark_censoring = any(word.startswith("cens") for word in words_in(str(target.column)))
    if not (events and are_plain) or may_mark_censoring:
        raise UserError(
            f"target: say with positive which value of {target.column!r} means that the event occurred: "
            f"{quote_cells(*values[:8])}. For init, that is --positive VALUE."
        )
    return events


def _meanings(status: pd.Series, target: Target) -> tuple[list[str], list[str], list[str]]:
    """Return the values that mean the event, a competing event, and no event so far.

    Raises UserError if a value has two meanings. It does so too if one has none, unless it is the only
    candidate for "no event so far".
    """
    values = _values(status)
    events = event_values(status, target)
    competing = [find(value, values, "target.competing") for value in target.competing]
    censored = [find(value, values, "target.negative") for value in target.negative or []]
    listed = events + competing + censored
    if len(set(listed)) < len(listed):
        raise UserError("target: a value is listed twice among positive, negative and competing. Choose one.")
    rest = [value for value in values if value not in listed]
    if not censored and (len(rest) <= 1 or set(map(fold, rest)) <= CENSORED_WORDS):
        return events, competing, rest
    if rest:
        raise UserError(
            f"target: say what {quote_cells(*rest[:8])} mean in {target.column!r}. List a value under "
            "negative if follow-up ended with no event, or under competing if it rules the event out."
        )
    return events, competing, censored


def _values(status: pd.Series) -> list[str]:
    """Return the values that occur, commonest first, without markers such as NA."""
    counts = status.value_counts()
    return [value for value in counts.index[counts > 0] if fold(value) not in NO_LABEL]


def _outcome(target: Target, events: list[str]) -> Outcome:
    """Return the outcome's description. The time's unit is the study's, or else one in the column's name."""
    unit = target.unit or next((word for word in words_in(str(target.duration)) if word in TIME_UNITS), None)
    limit = f"{target.horizon:,.10g}"
    horizon = f"{limit} {unit}" if unit else f"{limit} units of {target.duration}"
    return Outcome(
        column=target.column,
        positive=target.label or f"event within {horizon}",
        negative=target.negative_label or "event-free",
        definition=f"{target.column} is {' or '.join(events)}, and {target.duration} is at most {limit}",
        positive_is=target.positive_is,
        horizon=horizon,
    )
