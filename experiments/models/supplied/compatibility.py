"""Stop a model that another version of scikit-learn saved, since it may load as a different model."""

import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.opening import ENVIRONMENT_ADVICE
from auditfolio.experiments.adapters.versions import loaded_versions, other_minor_versions
from auditfolio.experiments.models.supplied.wrapper import Supplied

SCIKIT_LEARN = "scikit-learn"


@contextmanager
def checking_versions(supplied: Supplied) -> Iterator[None]:
    """Run `_refuse_unconfirmed` before and after a block that makes the first calls to the model.

    That refusal replaces any UserError from the block. If a mismatch of versions is allowed, such an error
    names it as a likely cause.
    """
    _refuse_unconfirmed(supplied)
    try:
        yield
    except UserError as error:
        _refuse_unconfirmed(supplied)
        if mismatch := version_mismatch(supplied):
            raise UserError(f"{error} The cause may be that {mismatch}. {ENVIRONMENT_ADVICE}") from None
        raise
    _refuse_unconfirmed(supplied)


def version_mismatch(supplied: Supplied) -> str | None:
    """Return a clause naming the scikit-learn versions that saved and run the model.

    None if their major and minor numbers agree, or if the model records no version.
    """
    saved_by, running = _scikit_learn_versions(supplied)
    others = other_minor_versions(saved_by, running)
    return f"it was saved by scikit-learn {others[0]}, and is run by {running}" if others else None


def version_notes(supplied: Supplied) -> list[str]:
    """Return sentences for the model card on the versions that saved the model and ran it.

    There is one if it records a version of scikit-learn, and one if it has an environment of its own.
    """
    notes = []
    saved_by, running = _scikit_learn_versions(supplied)
    if saved_by:
        notes.append(f"It was saved by scikit-learn {' and '.join(sorted(saved_by))}, and run by {running}.")
    if supplied.environment:
        listed = ", ".join(
            f"{name} {number}" for name, number in supplied.adapter.run(loaded_versions).items()
        )
        notes.append(
            f"It ran in its own environment, with {listed}. The audit itself used Python "
            f"{platform.python_version()} and scikit-learn {version(SCIKIT_LEARN)}."
        )
    return notes


def _scikit_learn_versions(supplied: Supplied) -> tuple[frozenset[str], str | None]:
    """Return the versions that saved the model, and the one that runs it.

    They are not cached, since any call may load another estimator.
    """
    adapter = supplied.adapter
    return adapter.run(getattr, "saved_by"), adapter.run(loaded_versions).get(SCIKIT_LEARN)


def _refuse_unconfirmed(supplied: Supplied) -> None:
    """Raise UserError if another major or minor version of scikit-learn saved the model.

    A model with `production_scores` is exempt, and so is an alternative that auditfolio saved.
    """
    if supplied.settings.production_scores or supplied.adapter.is_saved_alternative:
        return
    if mismatch := version_mismatch(supplied):
        raise UserError(
            f"{mismatch}, which can change its predictions without any error. {ENVIRONMENT_ADVICE} Or, for "
            "a binary or regression model, confirm it against a column of its scores with "
            "production_scores."
        )
