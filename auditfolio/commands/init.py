"""`auditfolio init`: a short, commented study for a table, or for images."""

import json
import shlex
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
from auditfolio.experiments.profiling.tables import survey
from auditfolio.gates import Gate
from auditfolio.specs.registry import models_for
from auditfolio.study import Domain, Study
from auditfolio.study_file import parse_yaml, validate_study

STUDY = Path("audit.yml")
WORKFLOW = Path(".github/workflows/audit.yml")
# With fewer texts, swapping their words can seldom rule out a gross fault.
MIN_GENDERED_TEXTS = 60
# For each task: a model should be clearly better than guessing.
LEAST_MERIT = {
    "binary": {"metric": "auc", "min": 0.6},
    "multiclass": {"metric": "auc", "min": 0.6},
    "regression": {"metric": "r2", "min": 0.1},
}


def init(
    table: Path | None, domain: dict[str, Any], settings: list[str], github: bool, not_counts: bool = False
) -> tuple[list[Path], list[str]]:
    """Returns the files written, and what their author must be told. Nothing is written unless all can be,
    and the study loads."""
    wanted = [STUDY] * bool(table) + [WORKFLOW] * github
    domain = dict(domain)
    for key, value in map(_setting, settings):
        key, _, part = key.partition(".")
        given = {"column": domain[key]} if isinstance(domain.get(key), str) else domain.get(key)
        domain[key] = (given if isinstance(given, dict) else {}) | {part: value} if part else value
    has_subject = "models" in domain or not isinstance(domain["target"], dict) or "column" in domain["target"]
    if not wanted or (table and not has_subject):
        raise UserError(
            "Name a table and its outcome: auditfolio init TABLE --target COLUMN. For decisions that have no "
            "outcome, give --decision COLUMN, --scores COLUMN or --model FILE."
        )
    for path in wanted:
        if path.exists() or path.is_symlink():
            raise UserError(f"{path} already exists, and init never overwrites. Edit it, or move it away.")
    study, notices = _study(table, domain, not_counts) if table else ("", [])
    texts = [study] * bool(table)
    if github:
        texts.append(_render("workflow.yml.j2", **workflow_settings(_study_for_workflow(study), notices)))
    for path, text in zip(wanted, texts, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    return wanted, notices


def _setting(setting: str) -> tuple[str, Any]:
    key, equals, value = setting.partition("=")
    if not equals:
        raise UserError(f"--set {setting}: write KEY=VALUE, such as encoding=latin-1.")
    return key, value if value in (",", "?", "|", "-") else parse_yaml(value, f"--set {key}")


def _study(table: Path, given: dict[str, Any], not_counts: bool) -> tuple[str, list[str]]:
    inside = table.resolve().is_relative_to(Path.cwd())
    data = (table.resolve().relative_to(Path.cwd()) if inside and table.is_absolute() else table).as_posix()
    name = table.name.partition(".")[0] or "table"
    domain = _domain(name, {"data": data} | given)
    if "models" not in given:
        # The study lists them, so that its results do not change when more libraries are installed.
        installed = [model.name for model in domain.models if is_installed(model.name)]
        domain = _domain(name, {"data": data, "models": installed} | given) if installed else domain
    notices: list[str] = []
    try:
        found = survey(domain, Path.cwd())
        if found.counts and not not_counts:
            raise UserError(
                f"The table has one row for each combination of values, and {found.counts!r} holds whole "
                f"numbers. Are they counts of people? If so, give {shlex.join(['--counts', found.counts])} "
                "in place of any --weights. If they are sampling weights or anything else, add --not-counts."
            )
        notices = found.notices
        kept_out = _kept_out(domain, found.parts)
        written_apart = {"data", "target", "sensitive", "columns", "models", *["exclude"] * bool(kept_out)}
        models = [model.model_dump(exclude_defaults=True) for model in domain.models] * ("models" in given)
        context = {
            "domain": domain,
            "found": found,
            "extra": {
                key: value for key, value in (found.settings | given).items() if key not in written_apart
            },
            "columns": found.columns | given.get("columns", {}),
            "models": [model if len(model) > 1 else model["name"] for model in models],
            "kept_out": kept_out,
            "unavailable": [
                model for model in models_for(domain.medium, "default") if not is_installed(model)
            ],
        }
        draft = _render("study.yml.j2", name=name, data=data, gates=[], **context)
        audit = open_audit(validate_study(parse_yaml(draft, str(STUDY)), Path.cwd(), "init"), name, None)
        gates = _gates(domain, audit.loaded.dataset, notices)
        text = _render("study.yml.j2", name=name, data=data, gates=gates, **context)
    except UserError as error:
        hint = "(init takes a study's setting as --set KEY=VALUE. For a model's settings, see --help.)"
        raise UserError("\n".join([str(error), *notices, hint])) from None
    return text, notices


def _domain(name: str, settings: dict[str, Any]) -> Domain:
    return validate_study({"domains": {name: settings}}, Path.cwd(), "init").domains[name]


def _study_for_workflow(written: str) -> Study | None:
    """The study that is about to be written, or else any that is here."""
    text = written or (STUDY.read_text(encoding="utf-8") if STUDY.is_file() else "")
    return validate_study(parse_yaml(text, str(STUDY)), Path.cwd(), str(STUDY)) if text else None


def _kept_out(domain: Domain, parts: list[str]) -> list[str]:
    """What to exclude so that no trained model reads the target's parts. Listed features are the author's."""
    has_supplied = any(model.supplied for model in domain.models)
    if domain.media_column or domain.features or has_supplied or not parts:
        return []
    return list(dict.fromkeys([*domain.exclude, *parts]))


def _gates(domain: Domain, dataset: Dataset, notices: list[str]) -> list[dict[str, Any]]:
    """The default gates that apply to this study, except that on fairness. Adds warnings to `notices`."""
    gates: list[dict[str, Any]] = []
    has_outcome = domain.target.kind in LEAST_MERIT
    if has_outcome and all(model.scores or not model.decisions for model in domain.models):
        gates.append({"analysis": "performance"} | LEAST_MERIT[domain.target.kind])
    gates.append({"analysis": "performance", "verdict": "suspect"})
    if domain.media_column and not any(model.is_columns for model in domain.models):
        gates.append({"analysis": "shortcuts", "verdict": "suspect"})
    if (
        domain.text
        and "swaps" in domain.suited_analyses
        and not any(model.is_columns for model in domain.models)
    ):
        gates.append(_swaps_gate(dataset, notices))
    if has_outcome and domain.time and len(periods_of(dataset, domain.time)) > 1:
        gates += _drift_gates(domain, dataset)
    if has_outcome and dataset.features and not domain.media_column:
        gates.append({"analysis": "shortcuts", "metric": "leak", "verdict": "suspect"})
    return [gate for gate in gates if gate["analysis"] in domain.suited_analyses and not Gate(**gate).mistake]


def _drift_gates(domain: Domain, dataset: Dataset) -> list[dict[str, Any]]:
    """A gate on performance over time, if every model has a measure of it.

    It may be undecided, since the latest outcomes are often pending. The other gates need their evidence.
    """
    has_scores = [bool(model.scores or not model.decisions) for model in domain.models]
    metric = {"regression": "mae", "multiclass": "accuracy"}.get(domain.target.kind)
    if metric is None and all(has_scores):
        metric = "auc"
    elif metric is None and not any(has_scores) and dataset.test.labelled.all():
        metric = "accuracy"
    gate = {"analysis": "stability", "metric": metric, "verdict": "drifted", "allow_undecided": True}
    return [gate] if metric else []


def _swaps_gate(dataset: Dataset, notices: list[str]) -> dict[str, Any]:
    """Where few texts have gendered words, no model could pass this gate, though one could breach it."""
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
    loader = FileSystemLoader(Path(templates.__path__[0], "init"))
    environment = Environment(
        loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters["yaml"] = _as_yaml
    return environment.get_template(template).render(context)


def _as_yaml(value: object) -> str:
    """On one line, quoted where it must be."""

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
