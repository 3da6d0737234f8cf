"""Run an analysis on each output of a multiclass model, one-vs-rest."""

from collections.abc import Callable
from dataclasses import replace
from statistics import mode
from typing import Any

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.results.artifacts import OutputRun
from auditfolio.specs.spec import Analysis
from auditfolio.study import Target


def run_on_outputs(
    run: Callable[[Context[Any]], Result], context: Context[Any], spec: Analysis
) -> tuple[Result, dict[str, OutputRun]]:
    """Return the findings of all outputs with the whole model's plot, and each output's plot or skip reason.

    For a task that is not multiclass, `run` is called once. Raises NotApplicable if it applies to nothing.
    The whole model is analysed only if `spec` asks for it. An output with fewer than MIN_OF_EACH_OUTCOME
    held-out rows on either side is skipped. Each output's findings gain its name as `output`. Only the whole
    model's run can save files.
    """
    if not context.dataset.is_multiclass:
        return run(context), {}
    whole = run(context) if "whole" in spec.outputs else Result([])
    findings = list(whole.findings)
    runs = {}
    for output, output_context in contexts_of(context, context.task.target, spec).items():
        try:
            y = output_context.dataset.test.with_outcome().y
            if min(y.sum(), (~y).sum()) < MIN_OF_EACH_OUTCOME:
                raise NotApplicable("Too few held-out rows are of this class.")
            result = run(output_context)
        except NotApplicable as reason:
            runs[output] = OutputRun(reason=str(reason))
        else:
            findings += [finding.updated(output=output) for finding in result.findings]
            runs[output] = OutputRun(plot=result.plot)
    if "whole" not in spec.outputs and all(skipped.reason for skipped in runs.values()):
        raise NotApplicable(mode(skipped.reason for skipped in runs.values()))
    return Result(findings, whole.plot, whole.files), runs


def contexts_of(whole: Context[Any], target: Target, spec: Analysis) -> dict[str, Context[Any]]:
    """Return a binary, one-vs-rest context for each output that `spec` asks for, by the output's name.

    An output is one class, or the set of classes under `target.positive`. Only the output that equals that
    set keeps `positive_is`, so the others have no favourable decision.
    """
    column = whole.dataset.outcome
    positive = tuple(sorted({column.code(level, "target.positive") for level in target.positive or []}))
    class_sets = _class_sets(len(column.levels), positive, spec)

    def outputs(model: Model) -> list[Model]:
        assert isinstance(model, Classifier)
        return model.outputs(class_sets)

    audited = outputs(whole.audited) if whole.audited else [None] * len(class_sets)
    baselines = {name: outputs(model) for name, model in whole.baselines.items()}
    planned_together = [outputs(model) for model in whole.planned_together]
    contexts = {}
    for index, members in enumerate(class_sets):
        output = " or ".join(column.levels[code] for code in members)
        contexts[output] = replace(
            whole,
            dataset=whole.dataset.of_classes(members),
            audited=audited[index],
            task=Binary(
                Target(column=target.column, positive_is=target.positive_is if members == positive else None)
            ),
            baselines={name: models[index] for name, models in baselines.items()},
            planned_together=tuple(models[index] for models in planned_together),
            output=output,
            whole=whole,
            outputs=len(class_sets),
            is_positive=members == positive,
        )
    return contexts


def _class_sets(n_classes: int, positive: tuple[int, ...], spec: Analysis) -> list[tuple[int, ...]]:
    """Return the class codes of each output that `spec` asks for, without repeats.

    Single classes come first, in order, and then the set of `positive` classes. If it asks for that set and
    the set is empty, each class is an output.
    """
    wants_positive = "positive" in spec.outputs
    class_sets: list[tuple[int, ...]] = []
    if "each" in spec.outputs or (wants_positive and not positive):
        class_sets = [(code,) for code in range(n_classes)]
    if wants_positive and positive and positive not in class_sets:
        class_sets.append(positive)
    return class_sets
