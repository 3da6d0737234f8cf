"""Run a study: load its tables, fit its models, and write an artifact for each analysis."""

import os
from contextlib import ExitStack, closing
from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.experiments.engine.cache import keys
from auditfolio.experiments.engine.cache.fingerprints import fingerprint, source_digests
from auditfolio.experiments.engine.cache.store import Store, data_folders
from auditfolio.experiments.engine.history import read_history
from auditfolio.experiments.engine.requirements import require_libraries
from auditfolio.experiments.engine.selection import Selection, selected
from auditfolio.experiments.engine.site_text import site_text
from auditfolio.experiments.progress import say
from auditfolio.output import locked
from auditfolio.results.artifacts import Artifact, DomainCard, Manifest, slug
from auditfolio.results.exact import judge_gates
from auditfolio.specs.registry import MODELS
from auditfolio.study import Domain, Study


def run(
    study: Study,
    out: Path,
    data: Path | None = None,
    jobs: int | None = None,
    selection: Selection | None = None,
    scheduler: str | None = None,
    is_fresh: bool = False,
) -> list[Artifact]:
    """Bring the artifacts and manifest under `out` up to date, and return those of the failed analyses.

    `data` is the folder of the tables, `jobs` the number of workers (None for all cores), and `scheduler` a
    dask address. `is_fresh` says that this process has run only auditfolio, and so can safely fork.
    """
    selection = selection or Selection()
    selection.check(study)
    _refuse_unsafe_workflow(study)
    names = [name for name in study.domains if selected(name, selection.domains)]
    require_libraries(study.domains[name] for name in names)
    text = site_text(study)
    history = read_history(study, out)
    with locked(out):
        store = Store(out, gated={gate.analysis for gate in study.gates})
        cards = {
            card.name: card
            for card in store.earlier
            if card.name in study.domains
            and (card.name in names or _is_still_valid(card, study, data_folders(out).get(card.name, data)))
        }
        stale = [name for name in names if not _is_current(cards.get(name), study, data, store)]
        failed = []
        if stale:
            store.begin()
            # Imported late, so that a run with nothing to do does not wait for these modules.
            from auditfolio.experiments.engine.execution.pool import Modules, Pool

            say(f"Reading {', '.join(stale)}")
            modules = Modules(*_modules([study.domains[name] for name in stale]))
            with Pool(1 if scheduler else jobs, modules, is_fresh) as pool:
                from auditfolio.experiments.engine.audit import open_audit
                from auditfolio.experiments.engine.compute import Computation
                from auditfolio.experiments.engine.execution.workers import end_environments, workers_for

                with ExitStack() as cleanup:
                    if any(model.environment for name in stale for model in study.domains[name].models):
                        cleanup.callback(end_environments, pool)
                    workers = cleanup.enter_context(closing(workers_for(pool, scheduler)))
                    computation = Computation(store, selection, workers)
                    for name in stale:
                        audit = open_audit(study, name, data)
                        computation.add(audit)
                        cards[name] = audit.card
                    computation.finish()
            failed = computation.failed
        else:
            say("Every result is up to date")
        domains = [cards[name] for name in study.domains if name in cards]
        due = study.due
        manifest = Manifest(
            title=study.title,
            seed=study.seed,
            versions=keys.versions(),
            domains=domains,
            site=text,
            gates=study.gates,
            gate_results=judge_gates(study.gates, domains, due, out),
            history=history,
            due=due,
        )
        store.finish(manifest, names, data)
        for removed in {slug(card.name) for card in store.earlier} - set(map(slug, study.domains)):
            store.remove_models(removed)
    return failed


def _refuse_unsafe_workflow(study: Study) -> None:
    """Raise UserError if a GitHub workflow might cache or publish a confidential audit's exact figures."""
    is_in_workflow = "GITHUB_WORKFLOW_REF" in os.environ
    if study.is_confidential and is_in_workflow and not os.environ.get("AUDITFOLIO_KEEPS_CONFIDENTIAL"):
        raise UserError(
            "publish.exact makes the audit confidential, and this workflow may publish it. Delete the "
            "workflow and run `auditfolio init --github` again. If your own workflow neither caches nor "
            "uploads the output folder, set AUDITFOLIO_KEEPS_CONFIDENTIAL=1 in it."
        )


def _modules(domains: list[Domain]) -> tuple[list[str], list[str]]:
    """Return the modules that the jobs will import: the analyses, and the libraries that only some need."""
    trained = [MODELS[model.name] for domain in domains for model in domain.models if not model.supplied]
    analyses = [domain.spec(name) for domain in domains for name in domain.suited_analyses]
    # An analysis loads its heaviest libraries only if the study has settings for it.
    configured = [
        spec for spec in analyses if any(spec.name in domain.model_fields_set for domain in domains)
    ]
    return (
        ["auditfolio.experiments.engine.compute", *(analysis.run_module for analysis in analyses)],
        [*(model.fit_module for model in trained), *(name for spec in configured for name in spec.libraries)],
    )


def _is_still_valid(card: DomainCard, study: Study, data: Path | None) -> bool:
    """Whether an unselected domain's stored results are still valid. Prints a notice if not."""
    # Its table may be in another folder than this run's, and then only the rest can be compared.
    digests = card.sources | source_digests(study, card.name, data, card.code, download=False)
    is_valid = card.stamp == fingerprint(study, card.name, digests)
    if not is_valid:
        say(f"Leaving out {card.name}, which has changed since its last run")
    return is_valid


def _is_current(card: DomainCard | None, study: Study, data: Path | None, store: Store) -> bool:
    """Whether a domain can be skipped: its fingerprint is unchanged, and all its artifacts are intact."""
    if (
        card is None
        or not card.stamp_suffices
        or card.stamp != fingerprint(study, card.name, source_digests(study, card.name, data, card.code))
    ):
        return False
    return len(card.artifacts) == sum(map(len, card.analyses.values())) and store.holds(card)
