"""The view of the what-if tool, which scores a changed case in the browser."""

from itertools import combinations
from typing import Any, cast

from auditfolio.findings import Finding
from auditfolio.results.artifacts import Artifact
from auditfolio.site_builder.components.effects import output_title
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import capitalised
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import recourse, shapley
from auditfolio.specs.analyses.recourse import PLAN, Plan
from auditfolio.specs.analyses.what_if import PREDICTION
from auditfolio.specs.plots.what_if import WhatIfPlot, WhatIfTablePlot

# Its page is a tool, and has nothing to say on paper.
PRINTABLE = False
# In regression, the bar reaches this many standard deviations to either side of the mean.
REACH = 3


def describe(finding: Finding, words: Words) -> str:
    return shapley.describe(finding, words)


def answer(results: Results) -> str:
    words = results.words
    found = results.find(PREDICTION)
    if not found:
        return "No model can score a changed case."
    cases = grouped(found, lambda finding: finding.row).values()
    advice = "Change a case's values to see what a model would say, which is not what would happen."
    if len(results.models) == 1:
        return advice
    opening = f"As they stand, the {len(results.models)} audited models"
    if words.is_amount:
        apart = max(abs(one.figure - other.figure) for case in cases for one, other in combinations(case, 2))
        return f"{opening} differ by up to {words.size.between([apart])} on a case. {advice}"
    split = sum(len(set(map(words.decision, case))) > 1 for case in cases)
    about = f" about {words.positive}" if results.output is not None else ""
    return f"{opening} disagree{about} on {split} of the {len(cases)} cases. {advice}"


def payload(results: Results) -> dict[str, Any]:
    """Return all that `what-if.js` needs, with every label already in the domain's words."""
    words = results.words
    table = results.plot_of(None, WhatIfTablePlot)
    controls = [
        {
            **control,
            "label": words.with_unit(control["feature"]),
            "kind": words.columns[control["feature"]].kind,
            "shown": [words.value(control["feature"], cell, unit=False) for cell in control["cells"]],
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


def _plots(results: Results, artifacts: dict[str | None, Artifact]) -> dict[str, WhatIfPlot]:
    """Return the plot data of the audited models and then of the other baselines, keyed by name.

    `artifacts` are those of one output, or the stored ones for the whole models.
    """
    plots = {card.name: cast(WhatIfPlot, artifacts[card.name].plot) for card in results.models}
    baselines = cast(WhatIfTablePlot, artifacts[None].plot)["baselines"]
    return plots | {name: plot for name, plot in baselines.items() if name not in plots}


def _model(results: Results, name: str, plot: WhatIfPlot) -> dict[str, Any]:
    """Return one model as the tool needs it. A set of classes is scored from the whole model's parts."""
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
    """Return the tool's settings for how a score is formatted, and for the ends of its bar."""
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
        caption += f". The tick is the {words.terms.threshold}"
    return {
        "caption": f"{capitalised(caption)}.",
        "scale": style.scale,
        "suffix": style.suffix,
        "places": style.usual,
        "low": low,
        "high": high,
        "decides": shapley.has_decisions(words),
        "statesRule": words.task_spec.family in ("binary", "no_outcome"),
    }


def _plan(plan: Finding[Plan], words: Words) -> dict[str, Any]:
    """Return one recourse plan as the tool needs it, to apply the plan's changes to a case."""
    shown = {name: words.value(name, cell, unit=False) for name, cell in (plan.changes or {}).items()}
    label = f"{words.model(plan.model)}: {'; '.join(recourse.changes(plan, words))}"
    return {
        "model": plan.model,
        "label": label,
        "changes": plan.changes,
        "shown": shown,
        "after": plan.detail.after,
        "flagged": words.favourable == words.positive,
    }
