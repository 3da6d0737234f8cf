"""The banner and marker file of a confidential audit, whose exact figures can identify people's outcomes."""

from pathlib import Path

NOTICE = "This audit holds exact figures, which can reveal facts about individual people. Do not publish it."
BANNER = f'<p class="confidential" role="note"><strong>Confidential.</strong> {NOTICE}</p>'
# The generated workflow looks for this file, and neither caches nor uploads a build that has it.
MARKER = "CONFIDENTIAL.txt"


def mark_folders(*folders: Path) -> None:
    """Write the marker file into each folder, and a .gitignore that keeps the folder out of git.

    The folders must exist. Any earlier .gitignore is overwritten.
    """
    for folder in folders:
        (folder / MARKER).write_text(f"{NOTICE}\n", encoding="utf-8")
        (folder / ".gitignore").write_text("*\n", encoding="utf-8")
