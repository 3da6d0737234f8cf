"""Stop a study before any work is done, if it trains a model whose library is not installed."""

from collections.abc import Iterable

from auditfolio import extras
from auditfolio.specs.registry import MODELS
from auditfolio.study import Domain


def is_installed(model: str) -> bool:
    """Whether auditfolio can train the model of this name with the libraries that are installed."""
    return not extras.missing(MODELS[model].libraries)


def require_libraries(domains: Iterable[Domain]) -> None:
    """Raise UserError if a model that the domains train needs a library that is not installed.

    The message gives one command that installs everything that is missing.
    """
    trained = dict.fromkeys(model.name for domain in domains for model in domain.models if not model.supplied)
    unavailable = [name for name in trained if not is_installed(name)]
    extras.require(
        [library for name in unavailable for library in MODELS[name].libraries],
        f"Training {' and '.join(unavailable)}",
        "Or list other models under models.",
    )
