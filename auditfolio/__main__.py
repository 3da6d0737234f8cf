"""The entry point of the `auditfolio` command."""

import sys


def start() -> int:
    """Run the command line and return its exit status, which is 130 after Ctrl+C, even during imports."""
    try:
        from auditfolio.cli import main

        return main()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(start())
