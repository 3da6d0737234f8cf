"""The one error that users see without a traceback, and what its message may quote.

This module also runs in a model's own environment. See `auditfolio.experiments.adapters`.
"""

from __future__ import annotations

import difflib
import os
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

# Nearly every CI service sets the first. Azure Pipelines and Jenkins set the others.
CI_VARIABLES = ("CI", "GITHUB_ACTIONS", "TF_BUILD", "JENKINS_URL")
NOT_SHOWN = "(not shown in CI)"
# The stack that `logging_to` keeps. Its last item overrides the environment variables.
_log_overrides: list[bool] = []


class UserError(Exception):
    """The input or the call is wrong. The message names the cause and the cure."""


class SettingNeeded(UserError):
    """A call to a model is ambiguous, or the study's settings do not suit it. Other rows would not help."""


class ModelCrashed(BaseException):
    """A model ended the process of its own environment.

    It is no Exception, so that no analysis can take it for a model's refusal of some rows and carry on.
    """


def log_is_public() -> bool:
    """Whether others can read the log, as in CI.

    The innermost `logging_to` decides. Outside one, any of CI_VARIABLES counts unless it is empty, 0 or
    false.
    """
    if _log_overrides:
        return _log_overrides[-1]
    return any(os.environ.get(name, "").lower() not in ("", "0", "false") for name in CI_VARIABLES)


@contextmanager
def logging_to(is_public: bool) -> Iterator[None]:
    """Make `log_is_public` return `is_public` within the block.

    A worker needs this, since its own environment says nothing of the log that its messages reach.
    """
    _log_overrides.append(is_public)
    try:
        yield
    finally:
        _log_overrides.pop()


def quote_cells(*cells: object) -> str:
    """Return a table's values in quotes, or a placeholder in CI. Every message must quote them this way."""
    return f"a value {NOT_SHOWN}" if log_is_public() else ", ".join(repr(str(cell)) for cell in cells)


def quote_error(error: BaseException) -> str:
    """Return the error's repr, cut short. In CI it is only the type, as a message can quote the table."""
    return f"{type(error).__name__} {NOT_SHOWN}" if log_is_public() else f"{error!r:.400}"


def quote_traceback(error: BaseException) -> str:
    """Return the traceback as text. In CI it has the lines of code, but no message and no chained error."""
    if log_is_public():
        return "".join(traceback.format_tb(error.__traceback__)) + quote_error(error)
    return "".join(traceback.format_exception(type(error), error, error.__traceback__))


def suggest(name: str, known: Iterable[str]) -> str:
    """Return a sentence that offers the nearest of `known`, ignoring case.

    If none is near, it lists the first 20.
    """
    options = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), options, n=1):
        return f"Did you mean {options[nearest[0]]!r}?"
    listed = ", ".join(repr(option) for option in list(options.values())[:20])
    return f"Choose from {listed}{', …' if len(options) > 20 else '.'}"


def suggest_cell(value: str, known: Iterable[str]) -> str:
    """As `suggest`, where the choices are a table's values."""
    return f"Its values are {NOT_SHOWN[1:-1]}." if log_is_public() else suggest(value, known)
