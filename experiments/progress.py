"""Report progress on the console."""

import sys


def say(message: str) -> None:
    """Print a line to standard error at once."""
    print(message, file=sys.stderr, flush=True)
