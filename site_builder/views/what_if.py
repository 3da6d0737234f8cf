"""The view of the what-if tool, which scores a changed case in the browser."""

from collections.abc import Iterator
from typing import Any, cast

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Artifact
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.effects import output_title
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import capitalised, counted, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import recourse, shapley
from auditfolio.specs.analyses.recourse import PLAN, Plan
from auditfolio.specs.analyses.what_if import PREDICTION
from auditfolio.specs.plots.what_if import Control, WhatIfPlot, WhatIfTablePlot

# Its page is a tool, and has nothing to say on paper.
PRINTABLE = False
# In regression, the bar reaches this many standard deviations to either side of the mean.
REACH = 3


def describe(finding: Finding, words: Words) -> str:
    """Return the Shapley view's sentence for a case's prediction, with the model's decision if any."""
    return shapley.describe(finding, words)


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim: what the tool does or, if there are no predictions, that no model can score a case.

    If there are several models and they make decisions, it also names the cases on which they disagree. If
    there are no such cases, it says that they agree on all.
    """
    words = results.words
    found = results.find(PREDICTION)
    if not found:
        yield Claim("No model can score a changed case.", "")
        return
    text = "This shows how a model responds, not what would actually happen."
    if len(results.models) > 1 and shapley.has_decisions(words):
        cases = grouped(found, lambda finding: finding.row)
        split = [row for row, case in cases.items() if len(set(map(words.decision, case))) > 1]
        about = f" about {words.positive}" if results.output is not None else ""
        extent = f"disagree{about} on {len(split)} of the {counted(len(cases), 'case')}"
        verdict = extent if split else f"agree{about} on every case"
        text += f" Before any change, the audited models {verdict}."
    yield Claim(f"Change a case's values to see how the {words.noun} changes.", text)


def payload(results: Results) -> dict[str, Any]:
    """Return all that `what-if.js` needs, with every label already in the domain's words.

    The models include the baselines. A case has recourse plans only if recourse ran for the same output. The
    keys are `controls`, `people`, `models`, `positive`, `negative` and `output`.
    """
    words = results.words
    table = results.plot_of(None, WhatIfTablePlot)
    controls = [
        {
            **control,
            "label": words.with_unit(control["feature"]),
            "kind": words.columns[control["feature"]].kind,
            "shown": [words.value(control["feature"], cell, unit=False) for cell in control["cells"]],
            "range": _usual_range(control, words),
        }
        for control in table["controls"]
    ]
    planned = results.siblings.get("recourse")
    # A plan's output is the probability of the classes that it aims at, and of no other.
    plans = planned.find(PLAN) if planned and planned.output == results.output else []
    people = [
        {
            "name": words.tab(person),
            "about": words.introduce(person),
            "values": values,
            "shown": [words.value(name, cell, unit=False) for name, cell in person.values.items()],
            "plans": [_plan(plan, words) for plan in plans if plan.row == person.row],
        }
        for person, values in zip(words.domain.people, table["people"], strict=True)
    ]
    models = [_model(results, name, plot) for name, plot in _plots(results, results.artifacts).items()]
    return {
        "controls": controls,
        "people": people,
        "models": models,
        "positive": words.positive,
        "negative": words.negative,
        "output": _output(results),
    }


def _usual_range(control: Control, words: Words) -> dict[str, Any] | None:
    """Return the ends of the range that holds nearly all of a number's values, and a warning for outside it.

    It spans the control's values and the column's histogram, since the true extremes are not published. It is
    None for any other kind of feature, or if neither holds a number.
    """
    column = words.columns[control["feature"]]
    cells = [*control["cells"], *(end for bar in column.bars for end in (bar.label, bar.end))]
    numbers = [cell for cell in cells if isinstance(cell, int | float)]
    if column.kind != "number" or not numbers:
        return None
    low = min(numbers)
    high = max(numbers)
    warning = (
        f"The value of {words.quoted(column.name)} is outside the range of nearly all the data "
        f"({plain(low)} to {plain(high)}), so these results may be meaningless."
    )
    return {"low": low, "high": high, "warning": warning}


def _plots(results: Results, artifacts: dict[str | None, Artifact]) -> dict[str, WhatIfPlot]:
    """Return the plot data of the audited models and then of the other baselines, keyed by name.

    `artifacts` are those of one output, or the stored ones for the whole models.
    """
    plots = {card.name: cast(WhatIfPlot, artifacts[card.name].plot) for card in results.models}
    baselines = cast(WhatIfTablePlot, artifacts[None].plot)["baselines"]
    return plots | {name: plot for name, plot in baselines.items() if name not in plots}


def _model(results: Results, name: str, plot: WhatIfPlot) -> dict[str, Any]:
    """Return one model as the tool needs it. A set of classes is scored from the whole model's parts.

    The result is a new dictionary: the scoring data, with `name`, `label`, `threshold` and `baseline`. The
    last is true for a model that was not audited. For a set of classes, the scoring data is nested under
    `model`.
    """
    words = results.words
    scorer = {"model": plot | _plots(results, results.stored)[name]} if "members" in plot else plot
    return {
        **scorer,
        "name": name,
        "label": words.model(name),
        "threshold": words.card(name).threshold,
        "baseline": name not in results.artifacts,
    }


def _output(results: Results) -> dict[str, Any]:
    """Return the tool's settings for how a score is formatted, and for the ends of its bar.

    The bar runs from 0 to 1. In regression it spans REACH standard deviations around the mean, widened to
    hold the predictions and the aim. It then starts below 0 only if one of those is negative. The settings
    also hold the bar's caption, whether the models make decisions (`decides`), and whether the task is binary
    or has no outcome (`statesRule`).
    """
    words = results.words
    style = results.words.output
    caption = output_title(words)
    low = 0.0
    high = 1.0
    if words.is_amount:
        counts = words.domain.counts
        aim = words.domain.outcome.aim
        ends = [(counts.mean or 0) + side * REACH * (counts.spread or 1) for side in (-1, 1)]
        scores = [finding.figure for finding in results.find(PREDICTION)] + ([] if aim is None else [aim])
        low = min(*ends, *scores)
        high = max(*ends, *scores)
        if min(scores) >= 0:
            low = max(low, 0)
        caption += f". Bars run from {style.between([low, high])}"
    if any(card.threshold is not None for card in results.models):
        caption += f". The tick marks the {words.terms.threshold}"
    return {
        "caption": f"{capitalised(caption)}.",
        "scale": style.scale,
        "suffix": style.suffix,
        "decimals": style.usual,
        "low": low,
        "high": high,
        "decides": shapley.has_decisions(words),
        "statesRule": words.task_spec.family in ("binary", "no_outcome"),
    }


def _plan(plan: Finding[Plan], words: Words) -> dict[str, Any]:
    """Return one recourse plan as the tool needs it, to apply the plan's changes to a case.

    It has the `model` and its `modelLabel`, a `label`, the raw `changes` and their text (`shown`), and the
    output `after` them. `flagged` is whether the favourable decision is the positive one.
    """
    shown = {name: words.value(name, cell, unit=False) for name, cell in (plan.changes or {}).items()}
    label = f"{words.model(plan.model)}: {'; '.join(recourse.changes(plan, words))}"
    return {
        "model": plan.model,
        "modelLabel": words.model(plan.model),
        "label": label,
        "changes": plan.changes,
        "shown": shown,
        "after": plan.detail.after,
        "flagged": words.favourable == words.positive,
    }
