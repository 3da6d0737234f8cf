"""Put an analysis's question to each output of a model of several classes."""

from collections.abc import Callable
from dataclasses import replace
from statistics import mode
from typing import Any

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.data.task import MIN_OF_EACH_OUTCOME
from auditfolio.experiments.models.classes import Classifier
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.tasks.binary import Binary
from auditfolio.experiments.tasks.multiclass import Multiclass
from auditfolio.results.artifacts import OutputRun
from auditfolio.specs.spec import Analysis
from auditfolio.study import Target


def run_on_outputs(
    run: Callable[[Context[Any]], Result], context: Context[Any], spec: Analysis
) -> tuple[Result, dict[str, OutputRun]]:
    """All the findings, with the plot of the whole; and each output's run. Raises NotApplicable if all do."""
    if not isinstance(context.task, Multiclass):
        return run(context), {}
    whole = run(context) if "whole" in spec.outputs else Result([])
    findings, runs = list(whole.findings), {}
    for output, each in contexts_of(context, context.task.target, spec).items():
        try:
            y = each.dataset.test.with_outcome().y
            if min(y.sum(), (~y).sum()) < MIN_OF_EACH_OUTCOME:
                raise NotApplicable("Too few held-out rows are of this class.")
            result = run(each)
        except NotApplicable as reason:
            runs[output] = OutputRun(reason=str(reason))
        else:
            findings += [finding.updated(output=output) for finding in result.findings]
            runs[output] = OutputRun(plot=result.plot)
    if "whole" not in spec.outputs and all(each.reason for each in runs.values()):
        raise NotApplicable(mode(each.reason for each in runs.values()))
    return Result(findings, whole.plot), runs


def contexts_of(whole: Context[Any], target: Target, spec: Analysis) -> dict[str, Context[Any]]:
    """By the name of the output: a context whose task is yes-or-no."""
    column = whole.dataset.outcome
    positive = tuple(sorted({column.code(level, "target.positive") for level in target.positive or []}))
    sets = [positive] if positive and "positive" in spec.outputs else []
    if "each" in spec.outputs or ("positive" in spec.outputs and not positive):
        sets = list(dict.fromkeys([*((place,) for place in range(len(column.levels))), *sets]))

    def outputs(model: Model) -> list[Model]:
        assert isinstance(model, Classifier)
        return model.outputs(sets)

    audited = outputs(whole.audited) if whole.audited else [None] * len(sets)
    baselines = {name: outputs(model) for name, model in whole.baselines.items()}
    contexts = {}
    for number, members in enumerate(sets):
        output = " or ".join(column.levels[place] for place in members)
        contexts[output] = replace(
            whole,
            dataset=whole.dataset.of_classes(members),
            audited=audited[number],
            task=Binary(
                Target(column=target.column, positive_is=target.positive_is if members == positive else None)
            ),
            baselines={name: models[number] for name, models in baselines.items()},
            output=output,
            whole=whole,
            outputs=len(sets),
            is_positive=members == positive,
        )
    return contexts
