"""One domain, loaded and checked, with the keys of all that can be computed from it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from auditfolio.artifacts import Artifact, DomainCard, ModelCard
from auditfolio.catalogue import ANALYSES, READABLE, TRAINED
from auditfolio.errors import UserError
from auditfolio.experiments import cases as people
from auditfolio.experiments.analyses.recourse.actions import levers
from auditfolio.experiments.causal.treatments import treatment_of
from auditfolio.experiments.context import Case, Context
from auditfolio.experiments.data.cards import domain_card
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.features import Need
from auditfolio.experiments.data.load import Loaded, load
from auditfolio.experiments.data.rows import MIN_OF_EACH_OUTCOME, Table, read_rows
from auditfolio.experiments.data.sources import sha256
from auditfolio.experiments.engine import keys
from auditfolio.experiments.engine.stamps import stamp
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.scores import from_scores
from auditfolio.experiments.models.supplied.carrier import Supplied
from auditfolio.experiments.models.supplied.model import Caller, Examined, as_model, blaming, examine, probe
from auditfolio.experiments.progress import say
from auditfolio.experiments.user_code import forget_imports, modules_beside
from auditfolio.study import Domain, ModelSettings, Study


@dataclass
class Audit:
    name: str
    study: Study
    loaded: Loaded
    # The supplied models at first; the trained ones join them.
    models: dict[str, Model]
    cases: tuple[Case, ...] = ()
    # The kind of error that stopped each model that could not be fitted.
    unfitted: dict[str, str] = field(default_factory=dict)
    card: DomainCard = field(init=False)

    def __post_init__(self) -> None:
        self.card = domain_card(self.name, self.study.digest(self.name), self.domain, self.loaded)

    @property
    def domain(self) -> Domain:
        return self.study.domains[self.name]

    @cached_property
    def dataset(self) -> Dataset:
        """Only what a model sees, so that asking about another column retrains nothing."""
        whole = self.loaded.dataset
        train, validation, test = (
            replace(rows, others={}) for rows in (whole.train, whole.validation, whole.test)
        )
        return Dataset(
            whole.features, (), whole.target, train, validation, test, (), self.domain.publish.model
        )

    @cached_property
    def baselines(self) -> tuple[str, ...]:
        enough = all(
            min(rows.y.sum(), (~rows.y).sum()) >= MIN_OF_EACH_OUTCOME
            for rows in (self.dataset.train, self.dataset.validation)
        )
        return (
            tuple(READABLE)
            if "baselines" in self.domain.analyses and enough and self.dataset.features
            else ()
        )

    @cached_property
    def settings(self) -> dict[str, ModelSettings]:
        """Of the study's models, and of the baselines."""
        return {name: ModelSettings(name=name) for name in self.baselines} | {
            model.name: model for model in self.domain.models
        }

    @cached_property
    def model_keys(self) -> dict[str, str]:
        return {
            model.name: keys.key(self._data_key, model.model_dump(exclude={"file"}), self._identity(model))
            for model in self.settings.values()
        }

    def _identity(self, settings: ModelSettings) -> object:
        if not settings.supplied:
            return keys.source(f"models.{settings.name}")
        model = self.models[settings.name]
        if model.scorer is None:
            return model.scores, model.card.model_dump(), keys.source("models.scores")
        # It can read files that we cannot see, so it is known by its answers as well as its code.
        assert isinstance(model.scorer, Caller)
        code = sorted(sha256(file) for file in model.scorer.supplied.files().values())
        answers = model.scores, model.decisions, model.threshold, model.predict(probe(self.dataset))
        return answers, code, keys.source("models.supplied.model")

    def choose_people(self) -> None:
        """By the first model. Also completes the card, now that the models are there."""
        wanted = any(ANALYSES[name].people for name in self.domain.analyses)
        first = self.models.get(self.domain.models[0].name)
        if wanted and first and not all(model.scores for model in self.domain.models):
            try:
                chosen = people.choose(self.loaded, self.domain, first)
            except UserError as error:
                raise UserError(f"{self.name}: The model {first.card.name!r}: {error}") from None
            self.card.people = [person for person, _ in chosen]
            self.cases = tuple(case for _, case in chosen)
        self.card.baselines = [self.models[name].card for name in self.baselines if name in self.models]
        self.card.models = [
            self.models[model.name].card
            if model.name in self.models
            else ModelCard(
                name=model.name, label=TRAINED[model.name], description="not fitted", supplied=False
            )
            for model in self.domain.models
        ]

    def blank(self, model: str | None, analysis: str) -> Artifact:
        """An artifact without results, under the key that its results must have."""
        key = keys.key(self.model_keys[model] if model else self._data_key, self._input_keys[analysis])
        return Artifact(domain=self.name, model=model, analysis=analysis, key=key)

    def case(self, model: str | None, analysis: str) -> Context:
        dataset, settings, cases = self._inputs(analysis)
        baselines = {name: self.models[name] for name in self.baselines if ANALYSES[analysis].baselines}
        seed = keys.seed_for(self.study.seed, analysis)
        return Context(dataset, self.models[model] if model else None, settings, cases, seed, baselines)

    @cached_property
    def _data_key(self) -> str:
        return keys.key(self.dataset, self.study.seed)

    @cached_property
    def _input_keys(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for analysis in self.domain.analyses:
            dataset, settings, cases = self._inputs(analysis)
            asked = dataset.others, dataset.test.others, dataset.groupings
            code = keys.source(f"analyses.{analysis}"), keys.source("tasks")
            baselines = [self.model_keys[name] for name in self.baselines if ANALYSES[analysis].baselines]
            found[analysis] = keys.key(
                asked, baselines, settings.model_dump_json(exclude={"data"}), cases, code
            )
        return found

    @cached_property
    def _ungrouped(self) -> Dataset:
        return replace(self.loaded.dataset, groupings=())

    def _inputs(self, analysis: str) -> tuple[Dataset, Domain, tuple[Case, ...]]:
        needs = ANALYSES[analysis]
        settings = Domain.model_construct(
            **{name: getattr(self.domain, name) for name in ("data", "target", *needs.settings)}
        )
        cases = self.cases if needs.people else ()
        if "sensitive" in needs.settings:
            return self.loaded.dataset, settings, cases
        if "graph" in needs.settings:
            return self._ungrouped, settings, cases
        return self.dataset, settings, tuple(replace(case, others={}) for case in cases)


def open_audit(study: Study, name: str, data: Path | None) -> Audit:
    """Raises every UserError that the domain can cause, before any work is done or any file written."""
    domain = study.domains[name]
    try:
        # Before the files are read, so that an edit made during the run is not taken for done.
        before = stamp(study, name, data, [])
        forget_imports()
        supplied = {}
        for model in (model for model in domain.models if model.is_callable):
            with blaming(model.name):
                supplied[model.name] = Supplied(model, study.folder)
        table = read_rows(domain, study.folder, data, keys.seed_for(study.seed, "split"))
        if found := table.rows.person_columns:
            say(f"{name}: taking rows with the same {' and '.join(found)} for one person, as there is no id")
        loaded, models = _with_supplied(table, supplied)
        models |= {model.name: from_scores(model, loaded) for model in domain.models if model.scores}
        audit = Audit(name, study, loaded, models)
        # Now, while this domain's code is the code that is imported.
        _ = audit.model_keys
        if before == stamp(study, name, data, []):
            code = modules_beside(study.folder).values()
            audit.card.code = sorted(path.relative_to(study.folder).as_posix() for path in code)
            audit.card.stamp = stamp(study, name, data, audit.card.code) if audit.card.code else before
            audit.card.stamp_suffices = not _runs_users_code(domain, supplied)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    return audit


def _with_supplied(table: Table, supplied: dict[str, Supplied]) -> tuple[Loaded, dict[str, Model]]:
    """The Dataset's features depend on what the models read, and the Models on the Dataset."""
    examined: dict[str, Examined] = {}
    needs: dict[str, Need] = {}
    for name, model in supplied.items():
        with blaming(name):
            examined[name] = examine(model, table)
        for column, need in examined[name].needs.items():
            needs[column] = need.joined(needs[column]) if column in needs else need
    loaded, models = load(table, needs), {}
    _check_questions(table.cells.domain, loaded)
    for name, found in examined.items():
        with blaming(name):
            models[name] = as_model(found, table, loaded.dataset)
    return loaded, models


def _runs_users_code(domain: Domain, supplied: dict[str, Supplied]) -> bool:
    prepares = bool(domain.prepare) and not str(domain.prepare).startswith("auditfolio.")
    return prepares or any(model.settings.python or model.foreign_code for model in supplied.values())


def _check_questions(domain: Domain, loaded: Loaded) -> None:
    levers(loaded.dataset, domain.actions, {name for name, column in domain.columns.items() if column.order})
    for name in domain.expect:
        if name not in loaded.dataset.feature_names or loaded.dataset.column(name).is_category:
            raise UserError(f"expect: {name!r} must be a feature that holds numbers or dates. Remove it.")
    people.requested_rows(loaded, domain)
    for question in domain.errors:
        treatment_of(loaded.dataset, question)
        if domain.graph and question.treatment not in domain.observed_nodes:
            raise UserError(f"errors: {question.treatment!r} is not in the graph. Add its arrows.")
