"""Fit the models and run the analyses that are not stored yet."""

from dataclasses import replace

from auditfolio.artifacts import Artifact, artifact_path
from auditfolio.experiments.engine import jobs, keys
from auditfolio.experiments.engine.audit import Audit
from auditfolio.experiments.engine.jobs import Job
from auditfolio.experiments.engine.selection import Selection, selected
from auditfolio.experiments.engine.store import Store
from auditfolio.experiments.engine.workers import Workers
from auditfolio.experiments.privacy.disclosure import Plans
from auditfolio.experiments.progress import say
from auditfolio.specs.registry import ANALYSES, MODELS


def fit(audits: list[Audit], store: Store, selection: Selection, workers: Workers) -> None:
    by_name = {audit.name: audit for audit in audits}
    work = []
    for audit in sorted(audits, key=lambda audit: -audit.dataset.train.x.size):
        # The first model chooses the people whom every model explains.
        needed = {audit.domain.models[0].name}
        for analysis in audit.domain.suited_analyses:
            needed |= set(audit.baselines_for(analysis) if selected(analysis, selection.analyses) else ())
        for name, model in audit.settings.items():
            if model.supplied:
                continue
            if cached := store.model(audit.name, name, audit.model_keys[name]):
                audit.models[name] = cached
            elif name in needed or (selected(name, selection.models) and model in audit.domain.models):
                seed = keys.seed_for(audit.study.seed, name)
                work.append(
                    Job((audit.name, name), jobs.train, (model, audit.dataset, seed, audit.domain.target.aim))
                )
    for done in workers.dispatch("Fitting", sorted(work, key=lambda job: not MODELS[job.label[1]].is_slow)):
        audit, name = by_name[done.label[0]], done.label[1]
        if done.error:
            audit.unfitted[name] = done.error
        else:
            audit.models[name] = done.value
            store.write_model(audit.name, audit.model_keys[name], done.value)


def analyse(audits: list[Audit], store: Store, selection: Selection, workers: Workers) -> list[Artifact]:
    """Returns the artifacts of the analyses that failed."""
    work: list[Job] = []
    failed, by_name = [], {audit.name: audit for audit in audits}
    blanks: dict[tuple[str, ...], Artifact] = {}

    def fail(blank: Artifact, what: str, error: str) -> None:
        reason = f"{what} stopped with an error ({error}). The build's log has the details."
        failed.append(blank.model_copy(update={"status": "failed", "reason": reason}))
        store.write_artifact(failed[-1])

    def turn(job: Job) -> tuple[bool, int, bool]:
        """The variants for images and texts are longest. A domain's jobs share work, so stay together."""
        spec = by_name[job.label[0]].domain.spec(job.label[2])
        return not spec.variant, list(by_name).index(job.label[0]), not spec.is_slow

    for audit in audits:
        audit.choose_cases()
        for analysis, models in audit.card.analyses.items():
            for model in models:
                label = audit.name, model or "the table", analysis
                blank = blanks[label] = audit.blank(model, analysis)
                rests_on = {model, *audit.baselines_for(analysis)} - {None}
                # Its sentences need its models' thresholds, which go with the cached models.
                stored = store.status(blank) if rests_on <= audit.models.keys() else None
                wanted = selected(analysis, selection.analyses) and (
                    model is None or selected(model, selection.models)
                )
                if stored or wanted:
                    audit.card.artifacts[artifact_path(audit.name, model, analysis)] = blank.key
                if not wanted or (stored and stored != "failed"):
                    continue
                if errors := [error for name, error in audit.unfitted.items() if name in rests_on]:
                    fail(blank, "Fitting the model", errors[0])
                else:
                    is_users = any(audit.settings[str(name)].is_callable for name in rests_on)
                    work.append(
                        Job(label, jobs.analyse_and_save, (blank, audit.context(model, analysis)), is_users)
                    )
    work.sort(key=turn)
    if workers.are_several:
        work = _with_plans(work, workers)
    for audit in (audit for audit in audits if audit.dataset.media and audit.domain.calls_a_model):
        if names := dict.fromkeys(job.label[2] for job in work if job.label[0] == audit.name):
            say(f"{audit.name}: running {', '.join(names)}. For a large network, some take 5 to 20 minutes")
    for done in workers.dispatch("Analysing", work):
        if done.error:
            fail(blanks[done.label], "The analysis", done.error)
        else:
            store.write_artifact(*done.value)
    return failed


def _with_plans(work: list[Job], workers: Workers) -> list[Job]:
    """Each model's disclosure is planned once, here. One of several classes has many, which jobs plan."""
    asking = {
        job.label[:2]: context
        for job in work
        if "groups" in ANALYSES[job.label[2]].needs
        and (context := job.arguments[1]).audited
        and context.dataset.task != "multiclass"
    }
    planning = [Job(label, jobs.plan, (each.dataset, each.audited)) for label, each in asking.items()]
    plans: dict[str, Plans] = {job.label[0]: {} for job in work}
    # A model alone gains nothing, since the other workers would wait for its plan.
    for done in workers.dispatch("Planning privacy", planning if len(planning) > 1 else []):
        plans[done.label[0]] |= done.value or {}
    return [
        job._replace(arguments=(job.arguments[0], replace(job.arguments[1], plans=plans[job.label[0]])))
        for job in work
    ]
