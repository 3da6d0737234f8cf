"""Run a study: load its tables, fit its models, and write an artifact for each analysis."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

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
from auditfolio.results.exact import judge_gates, match_acceptances
from auditfolio.specs.registry import MODELS
from auditfolio.study import Domain, Study

if TYPE_CHECKING:
    from auditfolio.experiments.engine.execution.workers import Workers

# Transformers imports lazily, and these take nearly all of the time.
HUGGING_FACE_MODULES = ("transformers.modeling_utils", "transformers.models.auto.processing_auto")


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
    dask address. `is_fresh` says that this process has run only auditfolio, and so can safely fork. Domains
    outside `selection` keep their results only if unchanged. Artifacts that are no longer listed are deleted,
    as are the saved models of removed domains. Gates are judged and recorded, but a failed one raises
    nothing.

    It locks `out` and prints its progress. Before any work, it raises UserError for an unknown selected name,
    a missing library, an unusable site or history file, or a confidential study in a GitHub workflow.
    """
    selection = selection or Selection()
    selection.check(study)
    _refuse_unsafe_workflow(study)
    names = [name for name in study.domains if selected(name, selection.domains)]
    require_libraries(study.domains[name] for name in names)
    text = site_text(study)
    history = read_history(study, out)
    with locked(out):
        store = Store(out, gated={each.analysis for each in (*study.gates, *study.accepted)})
        cards = _kept_cards(study, names, store.earlier, out, data)
        stale = [name for name in names if not _is_current(cards.get(name), study, data, store)]
        failed: list[Artifact] = []
        if stale:
            store.begin()
            say(f"Reading {', '.join(stale)}")
            stale_domains = [study.domains[name] for name in stale]
            with _started_workers(stale_domains, jobs, scheduler, is_fresh) as workers:
                new_cards, failed = _compute(study, stale, data, selection, store, workers)
            cards |= new_cards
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
            gate_results=judge_gates(study.gates, study.accepted, domains, due, out),
            accepted=match_acceptances(study.accepted, study.gates, domains, out),
            history=history,
            due=due,
        )
        store.finish(manifest, names, data)
        for removed in {slug(card.name) for card in store.earlier} - set(map(slug, study.domains)):
            store.remove_models(removed)
    return failed


@contextmanager
def _started_workers(
    domains: list[Domain], jobs: int | None, scheduler: str | None, is_fresh: bool
) -> Iterator["Workers"]:
    """Yield the executor for these domains' jobs. Afterwards, end it and any environments of their models.

    With a dask `scheduler`, `jobs` is ignored. Workers that were not forked and hold no environment are kept
    for the next run, unless there was an error.
    """
    # Imported late, so that a run with nothing to do does not wait for them.
    from auditfolio.experiments.engine.execution.pool import Modules, Pool

    with ExitStack() as cleanup:
        pool = cleanup.enter_context(Pool(1 if scheduler else jobs, Modules(*_modules(domains)), is_fresh))
        # The pool's processes make their own imports meanwhile.
        from auditfolio.experiments.engine.execution.workers import end_environments, workers_for

        if any(model.environment for domain in domains for model in domain.models):
            cleanup.callback(end_environments, pool)
        yield cleanup.enter_context(closing(workers_for(pool, scheduler)))


def _compute(
    study: Study, names: list[str], data: Path | None, selection: Selection, store: Store, workers: "Workers"
) -> tuple[dict[str, DomainCard], list[Artifact]]:
    """Read these domains and store the results that they lack. Return their cards and the failed analyses."""
    from auditfolio.experiments.engine.audit import open_audit
    from auditfolio.experiments.engine.compute import Computation

    computation = Computation(store, selection, workers)
    cards = {}
    for name in names:
        audit = open_audit(study, name, data)
        computation.add(audit)
        cards[name] = audit.card
    computation.finish()
    return cards, computation.failed


def _refuse_unsafe_workflow(study: Study) -> None:
    """Raise UserError if a confidential study is run in any GitHub workflow, which might publish its figures.

    Setting AUDITFOLIO_KEEPS_CONFIDENTIAL turns the check off.
    """
    is_in_workflow = "GITHUB_WORKFLOW_REF" in os.environ
    if study.is_confidential and is_in_workflow and not os.environ.get("AUDITFOLIO_KEEPS_CONFIDENTIAL"):
        raise UserError(
            "publish.exact makes the audit confidential, and this workflow may publish it. Delete the "
            "workflow and run `auditfolio init --github` again. If your own workflow neither caches nor "
            "uploads the output folder, set AUDITFOLIO_KEEPS_CONFIDENTIAL=1 in it."
        )


def _modules(domains: list[Domain]) -> tuple[list[str], list[str]]:
    """Return the modules for workers to preload: those shared with the main process, and the heavy ones.

    The first are the scheduler and the suited analyses. The second are the trained models, the libraries of
    Hugging Face models, and those of suited analyses that some domain has settings for. Names may repeat.
    """
    trained = [MODELS[model.name] for domain in domains for model in domain.models if not model.supplied]
    analyses = [domain.spec(name) for domain in domains for name in domain.suited_analyses]
    # An analysis loads its heaviest libraries only if the study has settings for it.
    configured = [
        spec for spec in analyses if any(spec.name in domain.model_fields_set for domain in domains)
    ]
    heavy = [model.fit_module for model in trained] + [name for spec in configured for name in spec.libraries]
    if any(model.huggingface and not model.environment for domain in domains for model in domain.models):
        heavy += HUGGING_FACE_MODULES
    return ["auditfolio.experiments.engine.compute", *(analysis.run_module for analysis in analyses)], heavy


def _kept_cards(
    study: Study, selected_names: list[str], earlier: list[DomainCard], out: Path, data: Path | None
) -> dict[str, DomainCard]:
    """Return the earlier run's cards by name: of the selected domains, and of others that are unchanged.

    A domain that the study no longer has is dropped silently. A changed, unselected one is dropped with a
    notice.
    """
    folders = data_folders(out)
    return {
        card.name: card
        for card in earlier
        if card.name in study.domains
        and (card.name in selected_names or _is_still_valid(card, study, folders.get(card.name, data)))
    }


def _is_still_valid(card: DomainCard, study: Study, data: Path | None) -> bool:
    """Whether an unselected domain's stored results are still valid. Prints a notice if not.

    A file that cannot be found is taken to be unchanged.
    """
    # Its table may be in another folder than this run's, and then only the rest can be compared.
    digests = card.sources | source_digests(study, card.name, data, card.code, download=False)
    is_valid = card.stamp == fingerprint(study, card.name, digests)
    if not is_valid:
        say(f"Leaving out {card.name}, which has changed since its last run")
    return is_valid


def _is_current(card: DomainCard | None, study: Study, data: Path | None, store: Store) -> bool:
    """Whether a domain can be skipped: its fingerprint is unchanged, and all its artifacts are intact.

    It cannot without a card, if an artifact is absent or failed, or if it reads inputs that no fingerprint
    covers. Checking may download its table.
    """
    if card is None or not card.stamp_suffices:
        return False
    if card.stamp != fingerprint(study, card.name, source_digests(study, card.name, data, card.code)):
        return False
    return len(card.artifacts) == sum(map(len, card.analyses.values())) and store.holds(card)
