"""Turn a table, and optionally a fitted model, into a website that audits models and decisions."""

import importlib
from typing import TYPE_CHECKING, Any

from auditfolio.errors import UserError

if TYPE_CHECKING:
    from auditfolio.api import Report, audit

__all__ = ["Report", "UserError", "audit"]


def __getattr__(name: str) -> Any:
    """Import `Report` or `audit` on first use. Raises AttributeError for any other name."""
    # Loaded on first use, so that the command line starts at once.
    if name in ("Report", "audit"):
        return getattr(importlib.import_module("auditfolio.api"), name)
    raise AttributeError(f"module 'auditfolio' has no attribute {name!r}")
