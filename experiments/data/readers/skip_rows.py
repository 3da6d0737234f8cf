"""The error for a table's `skip_rows`, a setting whose key is `test_skip_rows` for the test table."""

from collections.abc import Callable

from auditfolio.errors import UserError


class SkipRowsError(UserError):
    """An error whose message names that setting. `message_for` returns the message, given the key."""

    def __init__(self, message_for: Callable[[str], str]) -> None:
        super().__init__(message_for("skip_rows"))
        self.message_for = message_for
