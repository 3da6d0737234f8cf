"""The signals that ask a process to stop."""

import signal
from typing import Any


def on_stop(handler: Any) -> None:
    """Handles Ctrl+C, `kill` and a closed terminal, but for what is being ignored, as under `nohup`."""
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, handler)


def interrupt_once(*_: object) -> None:
    """A handler that lets no further signal cut the cleaning up short."""
    on_stop(lambda *_: None)
    raise KeyboardInterrupt
