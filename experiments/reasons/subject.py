"""Choose the model whose refusals are explained, and load or fit it as a build would."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from auditfolio.errors import UserError, suggest
from auditfolio.experiments.context import Context
from auditfolio.experiments.engine.audit import Audit, open_audit
from auditfolio.experiments.engine.cache import keys
from auditfolio.experiments.engine.cache.store import Store, data_folders
from auditfolio.experiments.engine.execution import jobs
from auditfolio.experiments.engine.outputs import contexts_of
from auditfolio.experiments.progress import say
from auditfolio.output import MARKER
from auditfolio.specs.registry import ANALYSES
from auditfolio.study import Domain, Study

# Its context has the study's actions, and a model with binary decisions whatever the task.
RECOURSE = "recourse"


def choose(study: Study, domain: str | None, model: str | None, plans: bool) -> tuple[str, str]:
    """Return the names of the domain and the model. Either may be None if there is only one to choose.

    Models that are only columns cannot be chosen. Raises UserError if a name is unknown or ambiguous, the
    models read images or texts, the study does not say which decision is a refusal, or `plans` is asked
    without any `actions`.
    """
    domain = _one_of("domain", domain, list(study.domains))
    settings = study.domains[domain]
    if settings.media_column:
        raise UserError(
            f"{domain}: reasons name columns, and its models read only {settings.medium}s. The site that "
            "`auditfolio build` makes shows what they rely on."
        )
    names = [each.name for each in settings.models if not each.is_columns]
    if not names or any(each.name == model and each.is_columns for each in settings.models):
        raise UserError(
            f"{domain}: the model {model or settings.models[0].name!r} is only columns of scores or "
            "decisions, and reasons need the model itself. Give it under file or python."
        )
    if lacking := _missing_settings(settings):
        raise UserError(
            f"{domain}: the study does not say which decision is a refusal. Set {' and '.join(lacking)}."
        )
    if plans and not settings.settings[RECOURSE].model_dump()["actions"]:
        raise UserError(
            f"{domain}: --plans needs the changes that a person could make. List them under actions."
        )
    return domain, _one_of("model", model, names)


def _one_of(option: str, chosen: str | None, names: list[str]) -> str:
    """Return `chosen`, or the only name if it is None. Raises UserError if it is unknown or ambiguous."""
    if chosen is None and len(names) > 1:
        raise UserError(f"The study has several {option}s: {', '.join(names)}. Name one with --{option}.")
    if chosen is not None and chosen not in names:
        raise UserError(f"--{option}: the study has no {chosen!r}. {suggest(chosen, names)}")
    return chosen or names[0]


def _missing_settings(domain: Domain) -> list[str]:
    """Return the settings that the domain must add to say which decision is a refusal, each with a hint.

    Every task needs `positive_is`. Regression also needs `aim`, and multiclass `positive`.
    """
    target = domain.target
    missing = []
    if target.task_spec.is_regression and target.aim is None:
        missing.append("target.aim (the value that a prediction should reach)")
    if target.task_spec.is_multiclass and not target.positive:
        missing.append("target.positive (the classes that are good or bad)")
    if not target.positive_is:
        missing.append("target.positive_is (good or bad, for the person)")
    return missing


def open_subject(
    study: Study, domain: str, name: str, out: Path, data: Path | None
) -> tuple[Audit, Context[Any]]:
    """Return the domain's audit, with the model `name` added to it, and a binary recourse context for that.

    A trained model comes from the cache under `out` if it is current. Otherwise it is fitted, and not cached.
    A multiclass context sets the positive classes against the rest. `data` defaults to the last build's
    folder. Progress is printed.
    """
    say(f"Reading {domain}")
    audit = open_audit(study, domain, data or data_folders(out).get(domain))
    if name not in audit.models:
        has_cache = (out / "cache" / MARKER).exists()
        model = Store(out).model(domain, name, audit.model_keys[name]) if has_cache else None
        if not model:
            say(f"Fitting {name}, as there is no current copy in {out / 'cache'}")
            seed = keys.seed_for(study.seed, name)
            model = jobs.train(audit.settings[name], audit.dataset, seed, audit.domain.target.aim)
        audit.models[name] = model
    context = audit.context(name, RECOURSE)
    if audit.dataset.is_multiclass:
        spec = replace(ANALYSES[RECOURSE], outputs=("positive",))
        (context,) = contexts_of(context, audit.domain.target, spec).values()
    return audit, context
