"""The process that runs MkDocs. It takes the arguments of the `mkdocs` command.

It imports MkDocs while the pages are still being written, and builds once it reads a line from its input.
"""

import atexit
import gc
import importlib
import sys

# The garbage collector's threshold. Most objects live until the build ends, so frequent scans are wasted.
GC_THRESHOLD = 200_000
# MkDocs would import these only when the build starts.
SLOW_IMPORTS = ("mkdocs.commands.build", "mkdocs.config.defaults", "pymdownx.superfences")


def main() -> None:
    """Run the `mkdocs` command after a line of input, or do nothing if the input is closed first."""
    # Skipping the final garbage collection makes the exit faster.
    atexit.register(gc.freeze)
    gc.set_threshold(GC_THRESHOLD)
    from mkdocs.__main__ import cli

    for name in SLOW_IMPORTS:
        importlib.import_module(name)
    if sys.stdin.readline():
        cli()


if __name__ == "__main__":
    main()
