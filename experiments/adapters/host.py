"""The program that holds a model in its own environment, and answers the audit's requests.

Its arguments are the folders of the packages `auditfolio` and `auditfolio.experiments`. It reads requests
from its standard input, and ends when that is closed.
"""

from __future__ import annotations

import importlib
import os
import sys
from types import ModuleType
from typing import IO

# As in `transport`, which cannot be imported before the packages exist.
HOSTED_NAME = "_auditfolio"


def main() -> None:
    """Load auditfolio's adapters under HOSTED_NAME, and serve requests until the standard input closes.

    It exits on a Python older than 3.8. It redirects the standard streams, removes this folder from
    `sys.path`, and clears the arguments from `sys.argv`.
    """
    if sys.version_info < (3, 8):  # noqa: UP036
        sys.exit("auditfolio needs Python 3.8 or later in a model's environment.")
    requests, replies = _take_standard_streams()
    # This folder has modules that are named after libraries.
    sys.path[:] = [entry for entry in sys.path if not _is_own_folder(entry)]
    for name, folder in zip((HOSTED_NAME, f"{HOSTED_NAME}.experiments"), sys.argv[1:]):
        sys.modules[name] = ModuleType(name)
        sys.modules[name].__path__ = [folder]
    del sys.argv[1:]
    importlib.import_module(f"{HOSTED_NAME}.experiments.adapters.serving").serve(requests, replies)


def _is_own_folder(entry: str) -> bool:
    return os.path.realpath(entry) == os.path.dirname(os.path.realpath(__file__))  # noqa: PTH120


def _take_standard_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Return the pipes for requests and replies, which were the standard input and output.

    Afterwards the standard input is empty, and whatever the model prints goes to the standard error.
    """
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return requests, replies


if __name__ == "__main__":
    main()
