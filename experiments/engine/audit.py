"""Load and validate one domain, and compute the cache keys of its models and results."""

import importlib
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from auditfolio.errors import UserError
from auditfolio.experiments import cases as explained
from auditfolio.experiments.context import Case, Context, Inputs
from auditfolio.experiments.data.cards import domain_card
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.load import Loaded, load
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.personal.identifiers import Personal, how_to_overrule
from auditfolio.experiments.data.reader import Reader
from auditfolio.experiments.data.selection.features import Need
from auditfolio.experiments.data.selection.rows import Table, read_rows
from auditfolio.experiments.data.task import Task
from auditfolio.experiments.engine.cache import keys
from auditfolio.experiments.engine.cache.code import module_digest
from auditfolio.experiments.engine.cache.fingerprints import fingerprint, source_digests
from auditfolio.experiments.engine.execution import jobs
from auditfolio.experiments.engine.requirements import require_libraries
from auditfolio.experiments.models.media.supplied import SuppliedMediaModel, as_media_model
from auditfolio.experiments.models.media.wrapper import SuppliedMedia
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier, ClassProbability
from auditfolio.experiments.models.scores import from_columns
from auditfolio.experiments.models.supplied.decoding import Caller, probe
from auditfolio.experiments.models.supplied.model import Examined, as_model, blaming, examine
from auditfolio.experiments.models.supplied.wrapper import Supplied
from auditfolio.experiments.progress import say
from auditfolio.experiments.tasks import task_for
from auditfolio.experiments.user_code import begin_import_scope, modules_beside
from auditfolio.results.artifacts import Artifact, DomainCard, ModelCard
from auditfolio.specs.registry import ANALYSES, BASELINES, MODELS, spec_module
from auditfolio.study import Domain, ModelSettings, Study

MODELS_PACKAGE = "auditfolio.experiments.models"


@dataclass
class Audit:
    """One loaded domain, with its data, models, example cases and cache keys."""

    name: str
    study: Study
    loaded: Loaded
    # Holds the supplied models at first. Trained models are added as they are fitted.
    models: dict[str, Model]
    # The wrapper of each supplied model that can be called, unlike a column of scores.
    supplied: dict[str, Supplied]
    cases: tuple[Case, ...] = ()
    # The kind of error that stopped each model that could not be fitted.
    unfitted: dict[str, str] = field(default_factory=dict)
    card: DomainCard = field(init=False)

    def __post_init__(self) -> None:
        self.card = domain_card(self.name, self.study.digest(self.name), self.domain, self.loaded)

    @property
    def domain(self) -> Domain:
        return self.study.domains[self.name]

    @property
    def task(self) -> Task:
        return task_for(self.domain.target)

    @cached_property
    def dataset(self) -> Dataset:
        """A copy of the dataset without other columns or groupings, so that those cause no retraining.

        Its `for_publication` is the study's `publish.model`.
        """
        whole = self.loaded.dataset
        train, validation, test = (
            replace(rows, others={}) for rows in (whole.train, whole.validation, whole.test)
        )
        return replace(
            whole,
            others=(),
            groupings=(),
            strata=(),
            for_publication=self.domain.publish.model,
            train=train,
            validation=validation,
            test=test,
        )

    @cached_property
    def baselines(self) -> tuple[str, ...]:
        """The names of the baseline models to fit.

        It is empty if no analysis needs them, if there are no features or the models read images or texts, or
        if the training or validation rows have too few outcomes.
        """
        enough = all(
            rows.labelled.any() and not self.task.shortage(rows.y, self.card.outcome, False)
            for rows in (self.dataset.train, self.dataset.validation)
        )
        has_features = self.dataset.features and not self.dataset.media
        return tuple(BASELINES) if self.needs("baselines") and enough and has_features else ()

    @cached_property
    def settings(self) -> dict[str, ModelSettings]:
        """The settings of the baselines and then of the study's models, by name.

        A baseline has default settings, unless the study lists a model of the same name.
        """
        return {name: ModelSettings(name=name) for name in self.baselines} | {
            model.name: model for model in self.domain.models
        }

    @cached_property
    def model_keys(self) -> dict[str, str]:
        """The cache key of each baseline and each of the study's models, by name.

        The first use calls each callable supplied model of a table.
        """
        return {
            model.name: keys.key(
                self._data_key,
                model.model_dump(exclude={"file"}),
                self._identity(model),
                self.domain.target.aim,
            )
            for model in self.settings.values()
        }

    def _identity(self, settings: ModelSettings) -> object:
        """Return what identifies a model in its key: its code and, if supplied, its predictions.

        A callable model of a table is also called on shuffled rows, whose scores count too. Columns of
        predictions are identified by their card as well.
        """
        if not settings.supplied:
            model_code = module_digest(MODELS[settings.name].fit_module)
            training_code = module_digest(f"{MODELS_PACKAGE}.trained.training")
            return model_code, training_code
        model = self.models[settings.name]
        held_out = model.held_out if isinstance(model, Classifier) else model.scores
        decided = model.rule and (model.decisions, model.threshold)
        if isinstance(model.media, SuppliedMediaModel):
            code = model.media.supplied.code_identity(model.card.digests)
            return held_out, decided, code, model.media.shape, module_digest(as_media_model.__module__)
        if model.scorer is None:
            return held_out, decided, model.card.model_dump(), module_digest(from_columns.__module__)
        # It can read files that we cannot see, so its predictions identify it as well as its code.
        caller = model.scorer.probabilities if isinstance(model.scorer, ClassProbability) else model.scorer
        assert isinstance(caller, Caller)
        code = caller.supplied.code_identity(model.card.digests)
        predictions = held_out, decided, caller(probe(self.dataset))
        return predictions, code, module_digest(examine.__module__)

    def needs(self, what: str) -> bool:
        """Whether any of the domain's suited analyses lists `what` among its needs."""
        return any(what in ANALYSES[name].needs for name in self.domain.suited_analyses)

    def baselines_for(self, analysis: str) -> tuple[str, ...]:
        """Return the names of the models that an analysis compares with: baselines, then peers.

        Each kind comes only if the analysis needs it, and no name repeats. The peers are all the study's
        models in this domain, including the one that is analysed. An analysis that needs the first model
        gets only that.
        """
        needs = ANALYSES[analysis].needs
        audited = tuple(model.name for model in self.domain.models)
        if "first" in needs:
            return audited[:1]
        peers = audited if "peers" in needs else ()
        return tuple(dict.fromkeys((*(self.baselines if "baselines" in needs else ()), *peers)))

    def planned_together(self, model: str | None, analysis: str) -> list[str]:
        """Return the models whose counts share a privacy ledger with this model's, including itself, or [].

        They are the supplied models, since a reader may know their decisions. Nobody outside the audit knows
        those of a model that it trains.
        """
        supplied = [each.name for each in self.domain.models if each.supplied]
        uses_ledger = "groups" in ANALYSES[analysis].needs and not self.domain.publish.exact
        return supplied if uses_ledger and model in supplied and len(supplied) > 1 else []

    def _saving_fields(self, analysis: str) -> dict[str, Any]:
        """Return the `Context` fields that an analysis needs to save models; empty if it saves none.

        They are `reader` and `labels`.
        """
        if "files" not in ANALYSES[analysis].needs:
            return {}
        return {"reader": Reader.of(self.dataset.features, self.domain), "labels": self.loaded.labels}

    def _model_inputs_for(self, analysis: str) -> Inputs:
        """Return the features that the models read, or the default if the analysis does not ask.

        A trained model counts as reading every feature. `some_unknown` is set if any model is only columns.
        The features are those that any of the study's models reads, sorted by name.
        """
        if "inputs" not in ANALYSES[analysis].needs:
            return Inputs()
        features = {
            name
            for model in self.domain.models
            for name in (
                self.models[model.name].card.inputs if model.supplied else self.dataset.feature_names
            )
        }
        return Inputs(tuple(sorted(features)), any(model.is_columns for model in self.domain.models))

    def choose_cases(self) -> None:
        """Use the first model to choose the cases that all models explain, if any are needed.

        Sets `cases` and `card.people`. None are chosen for images or texts, if the first model could not be
        fitted, or if all models are only columns. A UserError is raised again with the domain's and the
        model's names.
        """
        first = self.models.get(self.domain.models[0].name)
        if (
            self.needs("cases")
            and first
            and not self.dataset.media
            and not all(model.is_columns for model in self.domain.models)
        ):
            try:
                chosen = explained.choose(self.loaded, self.domain, self.task, first)
            except UserError as error:
                raise UserError(f"{self.name}: The model {first.card.name!r}: {error}") from None
            self.card.people = [person for person, _ in chosen]
            self.cases = tuple(case for _, case in chosen)

    def list_models(self) -> None:
        """Record the models and baselines on the domain's card. Call it once fitting has ended.

        A model that was not fitted gets a card that says so, and such a baseline is left out.
        """
        self.card.baselines = [self.models[name].card for name in self.baselines if name in self.models]
        self.card.models = [
            self.models[model.name].card
            if model.name in self.models
            else ModelCard(
                name=model.name, label=MODELS[model.name].label, description="not fitted", supplied=False
            )
            for model in self.domain.models
        ]

    def blank(self, model: str | None, analysis: str) -> Artifact:
        """Return an artifact with its cache key and no results. A `model` of None means the table."""
        others = [self.model_keys[name] for name in self.planned_together(model, analysis)]
        key = keys.key(
            self.model_keys[model] if model else self._data_key, self._input_keys[analysis], *others
        )
        return Artifact(domain=self.name, model=model, analysis=analysis, key=key)

    def context(self, model: str | None, analysis: str) -> Context[Any]:
        """Return the input of one analysis for one model, or for the table if `model` is None.

        That model and those that the analysis compares with must be in `models` already.
        """
        dataset, cases = self._inputs(analysis)
        return Context(
            dataset,
            self.models[model] if model else None,
            self.domain.settings[analysis],
            self.task,
            cases,
            keys.seed_for(self.study.seed, analysis),
            {name: self.models[name] for name in self.baselines_for(analysis)},
            self._model_inputs_for(analysis),
            planned_together=tuple(
                self.models[name].without_code() for name in self.planned_together(model, analysis)
            ),
            _privacy=self.domain.publish.privacy,
            **self._saving_fields(analysis),
        )

    def inputs_digest(self) -> str:
        """Return a digest of every model's cache key, the held-out rows' other columns, and the groupings.

        The keys cover the rows as they were read, and each model's settings, code and any supplied
        predictions.
        """
        whole = self.loaded.dataset
        return keys.key(self.model_keys, whole.test.others, whole.groupings, whole.strata)

    @cached_property
    def _data_key(self) -> str:
        media = self.dataset.media
        return keys.key(replace(self.dataset, media=None), media and media.digest, self.study.seed)

    @cached_property
    def _input_keys(self) -> dict[str, str]:
        """For each suited analysis, a key of its settings, code and inputs other than the audited model.

        They cover `cases`, so those must be chosen before the first use.
        """
        input_keys: dict[str, str] = {}
        for analysis in self.domain.suited_analyses:
            spec = self.domain.spec(analysis)
            dataset, cases = self._inputs(analysis)
            others = dataset.others, dataset.train.others, dataset.test.others
            groups = dataset.groupings, dataset.strata
            inputs = others, groups, self._model_inputs_for(analysis), self.domain.publish.exact
            settings = self.domain.target.model_dump_json(), self.domain.settings[analysis].model_dump_json()
            # Modules that are found by name, and so are not among any other's imports.
            modules = spec.run_module, spec_module(analysis), jobs.__name__, task_for.__module__
            followed = (
                [module_digest(ANALYSES[name].run_module) for name in spec.follows],
                self._saving_fields(analysis),
            )
            baselines = [self.model_keys[name] for name in self.baselines_for(analysis)]
            input_keys[analysis] = keys.key(
                inputs, followed, baselines, settings, cases, list(map(module_digest, modules))
            )
        return input_keys

    def _inputs(self, analysis: str) -> tuple[Dataset, tuple[Case, ...]]:
        """Return the dataset and the cases for an analysis.

        They hold only what its spec needs, so that a change to anything else leaves its results current.
        Columns other than the features come only if it needs "groups" or its settings name columns. Cases
        come only if it needs "cases".
        """
        needs = ANALYSES[analysis].needs
        cases = self.cases if "cases" in needs else ()
        if "groups" in needs or self.domain.settings[analysis].named_columns():
            return self.loaded.dataset, cases
        return self.dataset, tuple(replace(case, others={}) for case in cases)


def open_audit(study: Study, name: str, data: Path | None) -> Audit:
    """Load a domain's data and supplied models, without training any model or choosing cases.

    Raises UserError for a missing library, or with the domain's name for unusable data, models or settings.
    It begins a new import scope, and prints notes on how people and personal columns are treated. If an input
    changes while it is read, the card gets no fingerprint, so the domain never counts as current.
    """
    domain = study.domains[name]
    require_libraries([domain])
    try:
        # Before the files are read, so that an edit made during the run does not count as built.
        sources_before = source_digests(study, name, data, [])
        begin_import_scope()
        supplied = _open_supplied(domain, study.folder)
        table = read_rows(
            domain, task_for(domain.target), study.folder, data, keys.seed_for(study.seed, "split")
        )
        if person_columns := table.rows.person_columns:
            listed = " and ".join(person_columns)
            say(f"{name}: treating rows with the same {listed} as one person, because there is no id")
        loaded, models = _with_supplied(table, supplied)
        _report_personal_columns(name, loaded)
        for model in (model for model in domain.models if model.is_columns):
            with blaming(model.name):
                models[model.name] = from_columns(model, loaded, domain)
        audit = Audit(name, study, loaded, models, supplied)
        # Computed now, while this domain's code is the code that is imported.
        audit.card.answers = audit.inputs_digest()
        if sources_before == source_digests(study, name, data, []):
            _record_sources(audit, data, sources_before)
    except UserError as error:
        raise UserError(f"{name}: {error}") from None
    return audit


def _open_supplied(domain: Domain, folder: Path) -> dict[str, Supplied]:
    """Load the supplied models that can be called, and return their wrappers by name.

    Models that are only columns, and those to be trained, are skipped. Loading may run the user's code.
    Raises UserError, naming the model, if one cannot be loaded.
    """
    supplied: dict[str, Supplied] = {}
    for model in domain.models:
        if not model.is_callable:
            continue
        with blaming(model.name):
            if domain.media_column:
                supplied[model.name] = SuppliedMedia(model, folder, domain.medium)
            else:
                supplied[model.name] = Supplied(model, folder, domain.target.horizon)
    return supplied


def _record_sources(audit: Audit, data: Path | None, digests: dict[str, str]) -> None:
    """Put the user's modules, the digests of all inputs and the domain's fingerprint on its card.

    `digests` are those of the inputs other than the user's modules, which are known only once imported. It
    also records whether the fingerprint covers every input.
    """
    study = audit.study
    card = audit.card
    modules = set(modules_beside(study.folder).values())
    for model in audit.supplied.values():
        modules.update(model.own_modules().values())
    card.code = sorted(path.relative_to(study.folder).as_posix() for path in modules)
    card.sources = source_digests(study, audit.name, data, card.code) if card.code else digests
    card.stamp = fingerprint(study, audit.name, card.sources)
    card.stamp_suffices = not _reads_untracked_inputs(audit.domain, audit.supplied, audit.loaded)


def _report_personal_columns(domain_name: str, loaded: Loaded) -> None:
    """Print each column that is left out for holding names, phone numbers, addresses or emails.

    That guess can be wrong, so each line says how to overrule it.
    """
    for name, reason in loaded.columns_left_out.items():
        if reason in (Personal.NAMES, Personal.PHONE_NUMBERS, Personal.ADDRESSES, Personal.EMAILS):
            say(f"{domain_name}: leaving out {name!r}, because {reason}. If not, {how_to_overrule(name)}.")


def _with_supplied(table: Table, supplied: dict[str, Supplied]) -> tuple[Loaded, dict[str, Model]]:
    """Return the loaded data and the supplied models by name.

    They are built together: the features depend on what the models read, and each Model on the Dataset.
    Models that are only columns are not included. Raises UserError if a model fails its checks, or if the
    study's settings do not fit the data.
    """
    if table.media:
        return _with_media_models(table, supplied)
    examined: dict[str, Examined] = {}
    needs: dict[str, Need] = {}
    for name, model in supplied.items():
        with blaming(name):
            examined[name] = examine(model, table)
        for column, need in examined[name].needs.items():
            needs[column] = need.joined(needs[column]) if column in needs else need
    loaded = load(table, needs)
    models = {}
    _check_settings(table.cells.domain, loaded)
    for name, examination in examined.items():
        with blaming(name):
            models[name] = as_model(examination, table, loaded.dataset)
    return loaded, models


def _with_media_models(table: Table, supplied: dict[str, Supplied]) -> tuple[Loaded, dict[str, Model]]:
    """Return the loaded data and the supplied models by name, for a domain of images or texts.

    Each wrapper gets its media and image shape set. Raises UserError if a model fails its checks, or if the
    study's settings do not fit the data.
    """
    loaded = load(table, {})
    models = {}
    _check_settings(table.cells.domain, loaded)
    for name, model in supplied.items():
        assert isinstance(model, SuppliedMedia)
        with blaming(name):
            models[name] = as_media_model(model, table, loaded.dataset)
    return loaded, models


def _reads_untracked_inputs(domain: Domain, supplied: dict[str, Supplied], loaded: Loaded) -> bool:
    """Whether the domain may read inputs that no fingerprint covers.

    It may if it has its own `prepare`, lists images by path, or has a model that `_may_change_unseen`.
    """
    media = loaded.dataset.media
    lists_files = isinstance(media, Images) and any(isinstance(source, Path) for source in media.sources)
    return domain.has_own_prepare or lists_files or any(map(_may_change_unseen, supplied.values()))


def _may_change_unseen(model: Supplied) -> bool:
    """Whether the model's predictions may depend on more than its one file and the libraries installed here.

    They may if it has no file, or has a preprocess, foreign code, its own environment or separate weight
    files.
    """
    runs_code = not model.settings.file or model.settings.preprocess or model.foreign_code
    return bool(runs_code or model.environment or model.adapter.weight_files)


def _check_settings(domain: Domain, loaded: Loaded) -> None:
    """Raise UserError if `explain` or an analysis's settings do not fit the loaded data.

    An analysis is checked only if it has a `check`, and some setting differs from its default.
    """
    explained.requested_rows(loaded, domain)
    for name, settings in domain.settings.items():
        if ANALYSES[name].has_check and settings.model_dump(exclude_defaults=True):
            importlib.import_module(ANALYSES[name].run_module).check(loaded.dataset, settings, domain)
