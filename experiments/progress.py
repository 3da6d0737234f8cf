"""Report progress on the console."""

import sys
import time

# Long work is reported no more often than this.
REPORT_SECONDS = 15


def say(message: str) -> None:
    """Print a line to standard error at once."""
    print(message, file=sys.stderr, flush=True)


class Progress:
    """Times work of `total` similar parts. If it is slow, prints its `label` and the time left."""

    def __init__(self, label: str, total: int) -> None:
        self._label = label
        self._total = total
        self._done = 0
        self._started = self._reported = time.monotonic()

    @property
    def seconds_left(self) -> float:
        """The time that the remaining parts will take at the rate so far. It is 0 before the first ends."""
        return (
            (time.monotonic() - self._started) / self._done * (self._total - self._done) if self._done else 0
        )

    def advance(self) -> None:
        """Count one part as done."""
        self._done += 1
        if self._done < self._total and time.monotonic() - self._reported >= REPORT_SECONDS:
            self._reported = time.monotonic()
            left = _duration(self.seconds_left)
            say(f"{self._label}: {self._done / self._total:.0%} done, about {left} left")


def _duration(seconds: float) -> str:
    return f"{max(5, 5 * round(seconds / 5))} s" if seconds < 90 else f"{seconds / 60:.0f} min"
