"""Generate the manual's reference pages from the code. `make docs` writes them."""

from pathlib import Path

from tools.reference import commands, findings, python_api, study_keys

DOCS = Path(__file__).parents[2] / "docs"


def pages() -> dict[str, str]:
    """Return the text that each generated page should have, by its file name.

    Raises `Undescribed` for a key, option or public name that has no description.
    """
    return {
        "study-keys.md": study_keys.page(),
        "command-reference.md": commands.page(),
        "api-reference.md": python_api.api_page(),
        "extension-api.md": python_api.extension_page(),
        "findings.md": findings.with_current_reference((DOCS / "findings.md").read_text(encoding="utf-8")),
    }
