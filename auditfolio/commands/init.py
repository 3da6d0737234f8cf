"""`auditfolio init`: a short, commented study for a table, or for images."""

import json
import shlex
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from auditfolio import templates
from auditfolio.commands.workflow import workflow_settings
from auditfolio.errors import UserError
from auditfolio.experiments.analyses.stability.periods import periods_of
from auditfolio.experiments.analyses.swaps.pairs import ENGLISH
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.media import Texts
from auditfolio.experiments.engine.audit import open_audit
from auditfolio.experiments.engine.requirements import is_installed
from auditfolio.experiments.profiling.tables import HorizonNeeded, TableProfile, profile_table
from auditfolio.gates import Gate
from auditfolio.shorthand import outcome_column
from auditfolio.specs.registry import models_for
from auditfolio.strict_yaml import parse_yaml
from auditfolio.study import Domain, Study
from auditfolio.study_file import validate_study

STUDY = Path("audit.yml")
WORKFLOW = Path(".github/workflows/audit.yml")
# With fewer texts, swapping their words can seldom rule out a gross fault.
MIN_GENDERED_TEXTS = 60


def init(
    table: Path | None,
    domain: dict[str, Any],
    settings: list[str],
    github: bool,
    not_counts: bool = False,
    no_horizon: bool = False,
) -> tuple[list[Path], list[str]]:
    """Write audit.yml for `table`, and the workflow if `github`. Return the paths and notices for the user.

    With no table, only the workflow is written. `settings` are the KEY=VALUE of --set. Raises UserError, and
    writes nothing, if there is nothing to write or to audit, a file exists, or the study does not load. It
    does the same if a column seems to count people and `not_counts` is False, or if the target seems to have
    a follow-up time and `no_horizon` is False. The files go under the working directory.
    """
    wanted = [STUDY] if table else []
    if github:
        wanted.append(WORKFLOW)
    domain = _with_settings(domain, settings)
    target = domain["target"]
    has_subject = "models" in domain or not isinstance(target, dict) or outcome_column(target)
    if not wanted or (table and not has_subject):
        raise UserError(
            "Name a table and its outcome: auditfolio init TABLE --target COLUMN. For decisions that have no "
            "outcome, give --decision COLUMN, --scores COLUMN or --model FILE."
        )
    for path in wanted:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, and init never overwrites. Edit it, or move it away.")
    study, notices = _study(table, domain, not_counts, no_horizon) if table else ("", [])
    texts = [study] if table else []
    if github:
        texts.append(_render("workflow.yml.j2", **workflow_settings(_study_for_workflow(study), notices)))
    for path, text in zip(wanted, texts, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return wanted, notices


def _with_settings(domain: dict[str, Any], settings: list[str]) -> dict[str, Any]:
    """Return a copy of the domain with each KEY=VALUE applied. KEY.PART sets one key within a section.

    A section that was a bare string keeps it under `column`. Any other that is not a mapping is replaced.
    """
    domain = dict(domain)
    for dotted_key, value in map(_setting, settings):
        key, _, part = dotted_key.partition(".")
        if not part:
            domain[key] = value
            continue
        section = domain.get(key)
        if isinstance(section, str):
            section = {"column": section}
        elif not isinstance(section, dict):
            section = {}
        domain[key] = section | {part: value}
    return domain


def _setting(setting: str) -> tuple[str, Any]:
    """Parse KEY=VALUE. Raises UserError if there is no equals sign or the value is not valid YAML.

    Scalars stay strings. A lone `,`, `?`, `|` or `-` is taken literally.
    """
    key, equals, value = setting.partition("=")
    if not equals:
        raise UserError(f"--set {setting}: write KEY=VALUE, such as encoding=latin-1.")
    return key, value if value in (",", "?", "|", "-") else parse_yaml(value, f"--set {key}")


def _study(table: Path, given: dict[str, Any], not_counts: bool, no_horizon: bool) -> tuple[str, list[str]]:
    """Profile the table, and return the text of its study file and the notices for the user.

    Unless `given` has models, the study lists the installed default ones. Raises UserError if the study does
    not load, or if a column seems to count people and `not_counts` is False.
    """
    is_inside = table.resolve().is_relative_to(Path.cwd())
    data = (
        table.resolve().relative_to(Path.cwd()) if is_inside and table.is_absolute() else table
    ).as_posix()
    name = table.name.partition(".")[0] or "table"
    domain = _domain(name, {"data": data} | given)
    if "models" not in given:
        # The study lists them, so that its results do not change when more libraries are installed.
        installed = [model.name for model in domain.models if is_installed(model.name)]
        if installed:
            domain = _domain(name, {"data": data, "models": installed} | given)
    notices: list[str] = []
    try:
        profile = profile_table(domain, Path.cwd(), no_horizon)
        if profile.counts and not not_counts:
            raise UserError(
                f"The table has one row for each combination of values, and {profile.counts!r} holds whole "
                f"numbers. Are they counts of people? If so, give {shlex.join(['--counts', profile.counts])} "
                "in place of any --weights. If they are sampling weights or anything else, add --not-counts."
            )
        notices = profile.notices
        context = _template_context(domain, given, profile)
        draft = _render("study.yml.j2", name=name, data=data, gates=[], **context)
        audit = open_audit(validate_study(parse_yaml(draft, str(STUDY)), Path.cwd(), "init"), name, None)
        gates = _gates(domain, audit.loaded.dataset, notices)
        # Choosing the gates may have added notices.
        context = _template_context(domain, given, profile)
        text = _render("study.yml.j2", name=name, data=data, gates=gates, **context)
    except HorizonNeeded:
        raise
    except UserError as error:
        hint = "(init takes a study's setting as --set KEY=VALUE. For a model's settings, see --help.)"
        raise UserError("\n".join([str(error), *notices, hint])) from None
    return text, notices


def _template_context(domain: Domain, given: dict[str, Any], profile: TableProfile) -> dict[str, Any]:
    """Return the variables of study.yml.j2. The settings that the user has `given` override the profile's.

    `models` is empty unless they were given, and one with only a name is that bare name. `extra` holds the
    settings for which the template has no place of its own.
    """
    excluded = _columns_to_exclude(domain, profile.parts)
    keys_in_template = {"data", "target", "sensitive", "columns", "models"}
    if excluded:
        keys_in_template.add("exclude")
    listed_models = domain.models if "models" in given else []
    models = [model.model_dump(exclude_defaults=True) for model in listed_models]
    settings = profile.settings | given
    return {
        "domain": domain,
        "found": replace(profile, notices=profile.notices + profile.placeholders),
        "extra": {key: value for key, value in settings.items() if key not in keys_in_template},
        "columns": profile.columns | given.get("columns", {}),
        "models": [model if len(model) > 1 else model["name"] for model in models],
        "kept_out": excluded,
        "unavailable": [model for model in models_for(domain.medium, "default") if not is_installed(model)],
    }


def _domain(name: str, settings: dict[str, Any]) -> Domain:
    """Return the settings as a validated Domain. Raises UserError if they are wrong."""
    return validate_study({"domains": {name: settings}}, Path.cwd(), "init").domains[name]


def _study_for_workflow(written: str) -> Study | None:
    """Return the study in the text `written`, or else the existing audit.yml, or else None."""
    text = written or (STUDY.read_text(encoding="utf-8") if STUDY.is_file() else "")
    return validate_study(parse_yaml(text, str(STUDY)), Path.cwd(), str(STUDY)) if text else None


def _columns_to_exclude(domain: Domain, parts: list[str]) -> list[str]:
    """Return the domain's `exclude` plus the target's `parts`, to hide those from trained models.

    It is empty if there are no parts, or if the study lists features, supplies a model or reads media.
    """
    has_supplied = any(model.supplied for model in domain.models)
    if domain.media_column or domain.features or has_supplied or not parts:
        return []
    return list(dict.fromkeys([*domain.exclude, *parts]))


def _gates(domain: Domain, dataset: Dataset, notices: list[str]) -> list[dict[str, Any]]:
    """Return the default gates that apply to this study, and add any warnings to `notices`.

    They cover performance, shortcuts, word swaps, drift and leaks, but not fairness, and only for analyses
    that the study runs. The minimum on performance is left out if any model is only decisions. Gates on
    shortcuts in images or texts, and on swaps, are left out if any model is only columns.
    """
    gates: list[dict[str, Any]] = []
    task = domain.target.task_spec
    if task.min_performance and all(model.scores or not model.decisions for model in domain.models):
        metric, minimum = task.min_performance
        gates.append({"analysis": "performance", "metric": metric, "min": minimum})
    gates.append({"analysis": "performance", "verdict": "suspect"})
    can_call_all = not any(model.is_columns for model in domain.models)
    if domain.media_column and can_call_all:
        gates.append({"analysis": "shortcuts", "verdict": "suspect"})
    if domain.text and "swaps" in domain.suited_analyses and can_call_all:
        gates.append(_swaps_gate(dataset, notices))
    if task.has_outcome and domain.time and len(periods_of(dataset, domain.time)) > 1:
        gates += _drift_gates(domain, dataset)
    if task.has_outcome and dataset.features and not domain.media_column:
        gates.append({"analysis": "shortcuts", "metric": "leak", "verdict": "suspect"})
    return [gate for gate in gates if gate["analysis"] in domain.suited_analyses and not Gate(**gate).mistake]


def _drift_gates(domain: Domain, dataset: Dataset) -> list[dict[str, Any]]:
    """Return a list of one gate on performance over time, or [] if no metric suits every model.

    The metric is the task's own if it has one. Otherwise it is AUC if all models give scores, or accuracy if
    none does and every held-out row has an outcome. The gate may be undecided, as outcomes are often pending.
    """
    has_scores = [bool(model.scores or not model.decisions) for model in domain.models]
    metric = domain.target.task_spec.drift_metric
    if metric is None and all(has_scores):
        metric = "auc"
    elif metric is None and not any(has_scores) and dataset.test.labelled.all():
        metric = "accuracy"
    gate = {"analysis": "stability", "metric": metric, "verdict": "drifted", "allow_undecided": True}
    return [gate] if metric else []


def _swaps_gate(dataset: Dataset, notices: list[str]) -> dict[str, Any]:
    """Return the gate on swapping gendered words.

    If fewer than MIN_GENDERED_TEXTS held-out texts have English gendered words, no model could pass it. It
    may then be undecided, and `notices` gets a warning.
    """
    assert isinstance(dataset.media, Texts)
    gate: dict[str, Any] = {"analysis": "swaps", "verdict": "disparity"}
    texts = dataset.media.read(dataset.test.places)
    gendered = (text for text in texts if ENGLISH.as_side(0, text) != ENGLISH.as_side(1, text))
    if (count := len(list(islice(gendered, MIN_GENDERED_TEXTS)))) == MIN_GENDERED_TEXTS:
        return gate
    notices.append(
        f"Only {count} held-out texts have English gendered words, which is too few to show that a model "
        "ignores them. So the gate on swaps has allow_undecided. For another language, set word_pairs."
    )
    return gate | {"allow_undecided": True}


def _render(template: str, **context: Any) -> str:
    """Render one of the Jinja templates in templates/init."""
    loader = FileSystemLoader(Path(templates.__path__[0], "init"))
    environment = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _as_yaml
    return environment.get_template(template).render(context)


def _as_yaml(value: object) -> str:
    """Return the value as one line of YAML, with quotes only where they are needed.

    Text such as `yes` or `10` is not quoted, since studies read it as text. A value that would take several
    lines is written as JSON.
    """

    class Dumper(yaml.SafeDumper):
        # As in reading, `yes` and `10` need no quotes to stay text.
        def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
            tag = super().resolve(kind, value, implicit)
            return "tag:yaml.org,2002:str" if tag.endswith((":bool", ":int", ":float", ":timestamp")) else tag

    as_text = json.loads(json.dumps([value]), parse_int=str, parse_float=str)
    line = yaml.dump(
        as_text, Dumper=Dumper, default_flow_style=True, allow_unicode=True, width=10**9, sort_keys=False
    )
    return line.strip()[1:-1] if line.count("\n") == 1 else json.dumps(value)
