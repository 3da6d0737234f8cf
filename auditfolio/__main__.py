import sys


def start() -> int:
    """Ctrl+C may come while the command line is still being imported."""
    try:
        from auditfolio.cli import main

        return main()
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(start())
