"""The signals that ask a process to stop."""

import signal
from typing import Any


def on_stop(handler: Any) -> None:
    """Install the handler for Ctrl+C, `kill` and a closed terminal. An ignored signal stays ignored."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def interrupt_once(*_: object) -> None:
    """Raise KeyboardInterrupt, and ignore further stop signals so that they cannot interrupt the clean-up."""
    on_stop(lambda *_: None)
    raise KeyboardInterrupt
