"""The changes that the study allows, and what they cost."""

from auditfolio.results.artifacts import Person
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import listed, plain
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.recourse import PLAN
from auditfolio.specs.plots.recourse import DescribedAction, RecoursePlot

# The most features that a sentence names.
NAMED = 4


def changeable(results: Results) -> str:
    """Return a sentence that names the features that a plan may change, or "" if there are none.

    If there are more than NAMED, the last ones are counted instead.
    """
    allowed = results.shared_plot(RecoursePlot)["actions"]
    names = list(dict.fromkeys(results.words.quoted(action["feature"]) for action in allowed))
    if names[NAMED:]:
        names[NAMED - 1 :] = [f"{len(names) - NAMED + 1} other features"]
    return f"The actions tested are changes to {listed(names)}." if names else ""


def actions(results: Results) -> Table:
    """Return a table of the changes that the study allows to each feature, and their costs.

    If plans must be plausible, a further column lists the features that each change must be plausible with.
    """
    words = results.words

    def row(action: DescribedAction) -> tuple[str, list[Entry]]:
        name = action["feature"]
        direction = action["direction"].replace("any", "up or down")
        targets = listed((words.value(name, value) for value in action["to"]), "or")
        if not targets:
            allowed = f"{direction}, in steps of {_format_change(name, action['step'], words)}"
            per = "per step"
        elif action["direction"] == "any":
            allowed = f"to {targets}"
            per = "for the change"
        else:
            allowed = f"{direction} only, among {targets}"
            per = "per step"
        if action["only_from"]:
            allowed = (
                f"from {listed((words.value(name, value) for value in action['only_from']), 'or')} {allowed}"
            )
        if most := action["at_most"]:
            allowed += f", by at most {_largest_change(name, most, words)}"
        moves = listed(map(words.label, action["moves"]))
        entries = [
            Entry(allowed, (f"with {moves} in proportion",) if moves else ()),
            Entry(f"{plain(action['cost'])} {per}"),
            Entry(listed(map(words.label, action["ties"])) or "no closely related feature"),
        ]
        return words.label(name), entries[:n_columns]

    plot = results.shared_plot(RecoursePlot)
    n_columns = 3 if plot["plausible_plans"] else 2
    header = ["Feature", "Allowed change", "Cost", "Must be plausible given"]
    return Table(header[: n_columns + 1], [row(action) for action in plot["actions"]])


def _largest_change(name: str, most: float | str, words: Words) -> str:
    """Format the limit on a feature's change: as written if it is text, in steps for a category."""
    if isinstance(most, str):
        return most
    if words.columns[name].kind == "category":
        noun = "step" if most == 1 else "steps"
        return f"{plain(most)} {noun}"
    return _format_change(name, most, words)


def _format_change(name: str, change: float, words: Words) -> str:
    """Format a change in a feature in its own unit, which is days for a date."""
    return words.value(name, change) + (" days" if words.columns[name].kind == "date" else "")


def cost_of_plans(results: Results, person: Person) -> str:
    """Return sentences on what a cost is, with the rates behind this case's plans, or "" if it has none."""
    changed = {name for plan in results.find(PLAN, row=person.row) for name in plan.changes or {}}
    allowed = results.shared_plot(RecoursePlot)["actions"]
    rates = [_rate(action, results.words) for action in allowed if action["feature"] in changed]
    if not rates:
        return ""
    return (
        "A plan's cost is a score for the effort that it takes, and serves only to compare plans. "
        f"The study counts {listed(rates)}."
    )


def _rate(action: DescribedAction, words: Words) -> str:
    """Return an action's cost as a phrase, such as "2 for each change of 1 day in “length of stay”".

    An action with listed target values reads "for changing" the feature or, if it may go only one way, "for
    each step in" it.
    """
    name = action["feature"]
    if not action["to"]:
        change = f"each change of {_format_change(name, action['step'], words)} in"
    else:
        change = "changing" if action["direction"] == "any" else "each step in"
    return f"{plain(action['cost'])} for {change} {words.quoted(name)}"
