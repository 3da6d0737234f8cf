"""The tool that scores a changed case in the browser."""

from typing import Any

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import recourse, shapley
from auditfolio.specs.analyses.recourse import PLAN, Plan
from auditfolio.specs.analyses.what_if import PREDICTION

# Its page is a tool, and has nothing to say on paper.
PRINTABLE = False


def describe(finding: Finding, words: Words) -> str:
    return shapley.describe(finding, words)


def answer(results: Results) -> str:
    words, found = results.words, results.find(PREDICTION)
    if not found:
        return "No model can score a changed case."
    decisions = [
        {words.decision(item) for item in found if item.row == person.row} for person in words.domain.people
    ]
    split = sum(len(given) > 1 for given in decisions)
    opening = (
        f"As they stand, the {len(results.models)} audited models disagree on {split} of the "
        f"{len(decisions)} cases. "
        if len(results.models) > 1
        else ""
    )
    return f"{opening}Change a case's values to see what a model would say, which is not what would happen."


def payload(results: Results) -> dict[str, Any]:
    """All that `what-if.js` needs, with every label already in the domain's words."""
    words, table = results.words, results.artifacts[None].plot
    runnable = {card.name: results.artifacts[card.name].plot for card in results.models}
    runnable |= {name: plot for name, plot in table["baselines"].items() if name not in runnable}
    controls = [
        control
        | {"label": words.with_unit(control["feature"]), "kind": words.columns[control["feature"]].kind}
        | {"shown": [words.value(control["feature"], cell, unit=False) for cell in control["cells"]]}
        for control in table["controls"]
    ]
    plans = results.siblings["recourse"].find(PLAN) if "recourse" in results.siblings else []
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
    models = [
        plot
        | {"name": name, "label": words.model(name), "threshold": words.card(name).threshold}
        | {"baseline": name not in results.artifacts}
        for name, plot in runnable.items()
    ]
    return {
        "controls": controls,
        "people": people,
        "models": models,
        "positive": words.positive,
        "negative": words.negative,
    }


def _plan(plan: Finding[Plan], words: Words) -> dict[str, Any]:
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
