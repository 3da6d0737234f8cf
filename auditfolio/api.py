"""Audit a DataFrame and fitted models from Python."""

import html
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import cloudpickle
import pandas as pd

from auditfolio.errors import ModelCrashed, UserError, quote_error
from auditfolio.experiments.data.readers.dataframes import as_table_source
from auditfolio.experiments.engine.runner import run
from auditfolio.findings import ADDRESS
from auditfolio.output import RENDERED, check_output_folders
from auditfolio.results.artifacts import read_findings
from auditfolio.shorthand import column_model, outcome_column, target_and_models
from auditfolio.site_builder.output.render import render
from auditfolio.specs.registry import models_for
from auditfolio.specs.spec import Medium
from auditfolio.specs.tasks import TaskName
from auditfolio.study_file import validate_study

if TYPE_CHECKING:
    import polars as pl


@dataclass(frozen=True)
class Report:
    """The result of `audit()`. In a notebook, it displays the audit's problems and open questions."""

    site: Path
    """The absolute path of the site's home page."""

    findings: pd.DataFrame
    """A table with a row for each [finding](findings.md)."""

    failed: tuple[str, ...]
    """A string "model / analysis" for each analysis that failed."""

    _summary: str = field(default="", repr=False)

    def _repr_html_(self) -> str:
        return f"{self._summary}<p>The whole audit is at <code>{html.escape(str(self.site))}</code>.</p>"


def audit(
    data: "pd.DataFrame | pl.DataFrame | pl.LazyFrame",
    target: str | Mapping[str, Any] | None = None,
    *,
    task: TaskName | None = None,
    positive: object = None,
    positive_is: Literal["good", "bad"] | None = None,
    models: Mapping[str, Any] | Sequence[str] | None = None,
    decisions: str | None = None,
    scores: str | None = None,
    positive_class: object = None,
    thresholds: Mapping[str, float] | None = None,
    weights: str | None = None,
    sensitive: Sequence[str] | Mapping[str, Any] = (),
    test_data: "pd.DataFrame | pl.DataFrame | pl.LazyFrame | None" = None,
    title: str = "Model audit",
    out: str | Path = "build",
    seed: int = 0,
    jobs: int | None = None,
    **settings: Any,
) -> Report:
    """Audit a table and its models, build the site under `out`, and return a `Report`.

    - `data`: the table, as a pandas DataFrame, or a Polars DataFrame or LazyFrame. A named pandas index
      counts as a column.
    - `target`: the column of actual outcomes, or a mapping of the [`target` keys](study-keys.md#target).
      Leave it out if there is no outcome.
    - `task`, `positive`, `positive_is`: the `target` keys of those names. With no outcome, `positive` is the
      positive decision.
    - `models`: a list of the models to train, or a mapping by name. A value of the mapping is a fitted model
      that cloudpickle can save, `None` to train the model of that name, or a dictionary of the
      [model keys](study-keys.md#models) with any fitted model under `"model"`. By default the usual models
      are trained, unless `decisions` or `scores` is given. Training needs a `target`.
    - `decisions`, `scores`: columns of recorded decisions and scores, which are audited as one model.
    - `positive_class`: the value of `decisions` that predicts the positive outcome.
    - `thresholds`: each model's decision threshold, by the model's name.
    - `weights`: the name of the column of sampling weights.
    - `sensitive`: the sensitive attributes, as a list of columns or a mapping from each column to its
      [settings](study-keys.md#sensitive).
    - `test_data`: a second table, which holds the test set.
    - `title`: the name of the site.
    - `out`: the output folder.
    - `seed`: the seed of every random choice.
    - `jobs`: the number of worker processes. The default is one for each core.
    - `settings`: any other [keys of a domain](study-keys.md#domains).

    Raises `UserError` if the input is wrong, if a model crashes its process, or if the folders under `out`
    hold files that auditfolio did not write. An analysis that fails does not raise, and is listed in
    `Report.failed`.
    """
    out = Path(out)
    check_output_folders(*(out / name for name in RENDERED))
    outcome = _target_settings(target, task=task, positive=positive, positive_is=positive_is)
    if positive_class is not None and not decisions:
        raise UserError(
            "positive_class is a value of the column named by decisions. For one of models, put it in that "
            'model\'s settings, as in {"production": {"model": model, "positive_class": 1}}.'
        )
    column_models = column_model(decisions, scores, positive_class=positive_class)
    if not (outcome_column(outcome) or column_models or models):
        raise UserError(
            "Name the outcome as target; or, where there is none, give decisions, scores or models."
        )
    if not isinstance(weights, str | None):
        raise UserError("weights must be the name of a column. Put them in the DataFrame.")
    # The inputs go through files, so that `audit()` runs the same code as the command line.
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as frames:
        folder = Path(scratch)
        defaults = () if column_models else models_for(_medium(settings), "default")
        entries = column_models + _save_models(defaults if models is None else models, folder)
        if not entries:
            raise UserError("models is empty. Name at least one, or leave it out.")
        domain = (
            settings
            | target_and_models(outcome, _with_thresholds(entries, thresholds or {}))
            | {
                "data": frames.enter_context(as_table_source(data, "data", folder)),
                "weights": weights,
                "sensitive": sensitive if isinstance(sensitive, Mapping | str) else list(sensitive),
            }
        )
        if test_data is not None:
            domain["test_data"] = frames.enter_context(as_table_source(test_data, "test_data", folder))
        content = {"title": title, "seed": seed, "domains": {outcome_column(outcome) or "decisions": domain}}
        try:
            run(validate_study(content, Path.cwd(), "audit()"), out, None, jobs)
        except ModelCrashed as crash:
            raise UserError(str(crash)) from None
    return _report(out)


def _target_settings(target: str | Mapping[str, Any] | None, **overrides: object) -> dict[str, Any]:
    """Return a domain's `target` section, with those of the `overrides` that are not None."""
    settings = {"column": target} if isinstance(target, str) else dict(target or {})
    return settings | {key: value for key, value in overrides.items() if value is not None}


def _report(out: Path) -> Report:
    """Render the site from the artifacts under `out`, and return its Report.

    The table of findings always has the ADDRESS columns first, even if no finding uses them.
    """
    draft = render(out)
    failed = tuple(f"{artifact.model or 'the table'} / {artifact.analysis}" for artifact in draft.failed)
    published = read_findings(out / "site" / "findings.json")
    findings = pd.DataFrame([finding.record for finding in published.findings])
    # The address columns always exist, so that callers can filter on them whatever the task.
    findings = findings.reindex(columns=list(dict.fromkeys([*ADDRESS, *findings])))
    return Report((out / "site" / "index.html").resolve(), findings, failed, draft.summary)


def _medium(settings: Mapping[str, Any]) -> Medium:
    """Return "image" or "text" if the settings name such a column, in that order, and else "table"."""
    if settings.get("image"):
        return "image"
    return "text" if settings.get("text") else "table"


def _with_thresholds(entries: list[dict[str, Any]], thresholds: Mapping[str, float]) -> list[dict[str, Any]]:
    """Return copies of the models' settings, each with a `threshold` key, which is None if none is given.

    Raises UserError if `thresholds` names an unknown model, or contradicts a model's own `threshold`.
    """
    if unknown := set(thresholds) - {entry["name"] for entry in entries}:
        raise UserError(f"thresholds: there is no model {next(iter(unknown))!r}.")
    merged = []
    for entry in entries:
        own = entry.get("threshold")
        given = thresholds.get(entry["name"])
        if own is not None and given is not None and own != given:
            raise UserError(
                f"The model {entry['name']!r} has the threshold {own} under models, and {given} under "
                "thresholds. Remove one."
            )
        merged.append(entry | {"threshold": own if given is None else given})
    return merged


def _save_models(models: Mapping[str, Any] | Sequence[str], folder: Path) -> list[dict[str, Any]]:
    """Pickle each fitted model under `folder`, and return every model's entry for the study's `models`.

    A fitted model's entry gets the pickle's path as `file`. A bare name, or one that maps to None, gives an
    entry with only that name. A mapping is copied into the entry, with `file` in place of any `model` and
    with `classes` as a list if it was an array. Raises UserError if `models` is malformed or a model cannot
    be pickled.
    """
    if not isinstance(models, Mapping | list | tuple) or not all(isinstance(name, str) for name in models):
        raise UserError('models must map a name to each model, as in {"production": model}.')
    entries = []
    for number, name in enumerate(models):
        model = models[name] if isinstance(models, Mapping) else None
        entry: dict[str, Any] = {"name": name}
        if isinstance(model, Mapping):
            entry |= model
            model = entry.pop("model", None)
            # A label encoder's `classes_` is an array, and the study needs a list.
            if hasattr(entry.get("classes"), "tolist"):
                entry["classes"] = entry["classes"].tolist()
        if model is not None:
            (folder / str(number)).mkdir()
            path = folder / str(number) / "the pickled model"
            entry["file"] = str(path)
            try:
                path.write_bytes(cloudpickle.dumps(model))
            except Exception as error:
                raise UserError(
                    f"The model {name!r} cannot be pickled ({quote_error(error)}). Put it in a module, and "
                    'pass {"python": "module:name"} for it.'
                ) from None
        entries.append(entry)
    return entries
