"""Fit the models and run the analyses that are not cached, each as soon as its inputs are ready."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

from auditfolio.experiments.engine.audit import Audit
from auditfolio.experiments.engine.cache import keys
from auditfolio.experiments.engine.cache.store import Store
from auditfolio.experiments.engine.execution import jobs
from auditfolio.experiments.engine.execution.batching import Batching
from auditfolio.experiments.engine.execution.jobs import Done, Job
from auditfolio.experiments.engine.execution.memory import release_memory
from auditfolio.experiments.engine.execution.workers import Workers
from auditfolio.experiments.engine.selection import Selection, selected
from auditfolio.experiments.privacy.plans import Plans
from auditfolio.experiments.progress import say
from auditfolio.results.artifacts import Artifact, artifact_path
from auditfolio.specs.registry import MODELS

FITTING = "Fitting"
PLANNING = "Planning privacy"
ANALYSING = "Analysing"


class Question(NamedTuple):
    """One analysis of one model."""

    # None for an analysis of the table itself.
    model: str | None
    analysis: str


class Computation:
    """The scheduler of a run: it submits the jobs of every domain and stores their results.

    A job's label is (stage, domain, model), followed by the name of any analysis.
    """

    def __init__(self, store: Store, selection: Selection, workers: Workers) -> None:
        self.store = store
        self.selection = selection
        self.workers = workers
        self.batching = Batching(workers)
        # The artifacts of the analyses that failed.
        self.failed: list[Artifact] = []
        self._domains: dict[str, _Domain] = {}
        # By stage, the numbers of jobs in all and of those that have ended, for the progress lines.
        self._due = Counter[str]()
        self._done = Counter[str]()

    def add(self, audit: Audit) -> None:
        """Add a domain, load its cached models into `audit`, and submit jobs to fit the others that it needs.

        No analysis starts and nothing is written before `finish`.
        """
        release_memory()
        domain = self._domains[audit.name] = _Domain(audit, self)
        self._due.update({FITTING: len(domain.fitting), ANALYSING: len(domain.waiting)})

    def finish(self) -> None:
        """Run all remaining jobs, print the progress, store the results and complete the domains' cards.

        A failed job raises nothing. Failed analyses are added to `failed`. A UserError from choosing the
        cases to explain does propagate.
        """
        for domain in self._domains.values():
            domain.advance()
        for done in self.batching.finished():
            stage, *names = done.label
            # A plan that fails is made again by each analysis that needs it, which then reports why.
            if stage != PLANNING:
                self._done[stage] += 1
                outcome = f"FAILED\n{done.trace}" if done.error else f"{done.seconds:.1f} s"
                say(f"{stage} [{self._done[stage]}/{self._due[stage]}] {' / '.join(names)}: {outcome}")
            self._domains[names[0]].take(done)
        for domain in self._domains.values():
            domain.fill_card()

    def count_skipped(self) -> None:
        """Count an analysis as done without running a job for it."""
        self._done[ANALYSING] += 1


class _Domain:
    """The scheduling state of one domain: what is being fitted, what is waiting and what is running."""

    def __init__(self, audit: Audit, run: Computation) -> None:
        """Load the domain's cached models, and submit jobs to fit the others. No analysis starts yet."""
        self.audit = audit
        self.run = run
        self.questions = [
            Question(model, analysis) for analysis, models in audit.card.analyses.items() for model in models
        ]
        # Slow analyses go first, so that no core is left with a long job at the end.
        self.waiting = sorted(self.questions, key=lambda each: not audit.domain.spec(each.analysis).is_slow)
        self.fitting = set(self._start_fitting())
        self.has_cases = False
        # By model: its plan of disclosure, or None while that is being made.
        self.plans: dict[str, Plans | None] = {}
        # By its job's label, the blank artifact of each running analysis.
        self.running: dict[tuple[str, ...], Artifact] = {}
        # The cache key of each analysis that will have an artifact when the run ends.
        self.keys: dict[Question, str] = {}

    def _start_fitting(self) -> list[str]:
        """Load the cached models, submit a job for each other one needed, and return those models' names.

        Needed are the selected models, the domain's first, and those that a selected analysis compares
        with. Supplied models are skipped. Slow ones are submitted first. Cached models are put in
        `audit.models`, whether or not they are needed.
        """
        audit = self.audit
        selection = self.run.selection
        # The first model chooses the people whom every model explains.
        needed = {audit.domain.models[0].name}
        for analysis in audit.domain.suited_analyses:
            if selected(analysis, selection.analyses):
                needed |= set(audit.baselines_for(analysis))
        names = []
        for name, model in audit.settings.items():
            if model.supplied:
                continue
            if cached := self.run.store.model(audit.name, name, audit.model_keys[name]):
                audit.models[name] = cached
            elif name in needed or (selected(name, selection.models) and model in audit.domain.models):
                names.append(name)
        for name in sorted(names, key=lambda name: (not MODELS[name].is_slow, name in audit.baselines)):
            seed = keys.seed_for(audit.study.seed, name)
            arguments = audit.settings[name], audit.dataset, seed, audit.domain.target.aim
            self.run.workers.submit(Job((FITTING, audit.name, name), jobs.train, arguments))
        return names

    def take(self, done: Done) -> None:
        """Record a finished job's result or error, and start the analyses that waited for it.

        Artifacts and fitted models are written to the store, and so is an analysis's failure. A failed
        disclosure plan counts as an empty one. A fitted model goes into `audit.models`, and the error of a
        failed fit into `audit.unfitted`.
        """
        audit = self.audit
        stage, _, model, *_ = done.label
        if stage == ANALYSING:
            blank = self.running.pop(done.label)
            if done.error:
                self._fail(blank, "The analysis", done.error)
            else:
                self.run.store.write_artifact(*done.value)
            return
        if stage == PLANNING:
            self.plans[model] = done.value or {}
        elif done.error:
            audit.unfitted[model] = done.error
        else:
            audit.models[model] = done.value
            self.run.store.write_model(audit.name, audit.model_keys[model], done.value)
        self.fitting.discard(model)
        self.advance()

    def advance(self) -> None:
        """Start every analysis that no longer waits for a model or a disclosure plan.

        Nothing starts until the first model's fitting has ended, and the cases are then chosen.
        """
        audit = self.audit
        if audit.domain.models[0].name in self.fitting:
            return
        if not self.has_cases:
            audit.choose_cases()
            self.has_cases = True
        ready = [question for question in self.waiting if self._is_ready(question)]
        self.waiting = [question for question in self.waiting if question not in ready]
        for question in ready:
            self._start(question)

    def _is_ready(self, question: Question) -> bool:
        """Whether an analysis can start now, which it cannot while a model that it needs is being fitted.

        With several workers, one that needs groups also waits for its model's disclosure plan, and this call
        may submit the job for that. Quick analyses wait while that job runs. Analyses of the table or of a
        multiclass model never wait for a plan, and nor does a cached or unselected one request it.
        """
        audit = self.audit
        model = question.model
        if self._required_models(question) & self.fitting:
            return False
        # A multiclass model has a plan for each output, which its own jobs make.
        if model not in audit.models or audit.dataset.is_multiclass:
            return True
        spec = audit.domain.spec(question.analysis)
        if not (self.run.workers.are_several and "groups" in spec.needs):
            # Quick analyses wait while a plan is being made, so that the slow ones that need it go first.
            return spec.is_slow or self.plans.get(model, {}) is not None
        if model not in self.plans:
            if not self._is_selected(question) or self.run.store.status(audit.blank(*question)):
                return True
            self.plans[model] = None
            arguments = audit.context(*question).joint_plan()
            self.run.workers.submit(Job((PLANNING, audit.name, model), jobs.plan, arguments))
        return self.plans[model] is not None

    def _start(self, question: Question) -> None:
        """Submit an analysis's job.

        It is skipped if it is cached or not selected, or if a model that it needs could not be fitted. In
        that last case, a selected analysis gets a failed artifact. A cached failure is run again. The key of
        any cached or selected analysis is recorded for the card.
        """
        audit = self.audit
        blank = self.audit.blank(*question)
        required = self._required_models(question)
        # A cached result needs its models too: its text uses their thresholds.
        stored = self.run.store.status(blank) if required <= audit.models.keys() else None
        if stored or self._is_selected(question):
            self.keys[question] = blank.key
        is_due = self._is_selected(question) and stored in (None, "failed")
        errors = [audit.unfitted[name] for name in sorted(required & audit.unfitted.keys())]
        if errors and is_due:
            self._fail(blank, "Fitting the model", errors[0])
        if errors or not is_due:
            self.run.count_skipped()
        else:
            self._submit(question, blank)

    def _submit(self, question: Question, blank: Artifact) -> None:
        """Submit the job that fills a copy of `blank`, and record `blank` in `running`.

        A slow analysis gets exact figures only if a gate reads them.
        """
        audit = self.audit
        label = ANALYSING, audit.name, question.model or "the table", question.analysis
        self.running[label] = blank
        context = replace(audit.context(*question), plans=self.plans.get(question.model or "") or {})
        calls_users_model = any(audit.settings[name].is_callable for name in self._required_models(question))
        is_slow = audit.domain.spec(question.analysis).is_slow
        wants_exact = question.analysis in self.run.store.gated or not is_slow
        self.run.batching.submit_analysis(label, blank, context, wants_exact, calls_users_model)

    def _required_models(self, question: Question) -> set[str]:
        """Return the names of the models that an analysis needs."""
        return set(filter(None, (question.model, *self.audit.baselines_for(question.analysis))))

    def _is_selected(self, question: Question) -> bool:
        """Whether the run selects this analysis and model. For the table, only the analysis counts."""
        selection = self.run.selection
        return selected(question.analysis, selection.analyses) and (
            question.model is None or selected(question.model, selection.models)
        )

    def _fail(self, blank: Artifact, what: str, error: str) -> None:
        """Write a failed artifact, and add it to the run's failures. `what` names the step that failed.

        The artifact is a copy of `blank`. Any earlier exact figures are deleted.
        """
        reason = f"{what} stopped with an error ({error}). The build's log has the details."
        self.run.failed.append(blank.model_copy(update={"status": "failed", "reason": reason}))
        self.run.store.write_artifact(self.run.failed[-1])

    def fill_card(self) -> None:
        """Record the models, and the artifacts' keys and digests, on the domain's card in the study's order.

        An analysis that was neither cached nor selected has no artifact, and is left out.
        """
        audit = self.audit
        audit.list_models()
        audit.card.artifacts = {
            artifact_path(audit.name, *each): self.keys[each] for each in self.questions if each in self.keys
        }
        audit.card.digests = {name: self.run.store.digest(name) for name in audit.card.artifacts}
