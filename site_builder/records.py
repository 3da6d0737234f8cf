"""The sentences and tables of a case's page, a model card and the printable report."""

from auditfolio.artifacts import Person
from auditfolio.findings import UNKNOWN, Finding
from auditfolio.site_builder.numbers import CHANGE, COUNT, DECIMAL, PERCENT, RATIO, listed
from auditfolio.site_builder.results import Results, grouped, ranked, size
from auditfolio.site_builder.sentences import shapley
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table, entry
from auditfolio.site_builder.words import Words

REASONS = 4


def decisions(results: Results, person: Person) -> str:
    words = results.words
    groups = grouped(
        results.find("prediction", row=person.row),
        words.decision,
    )
    parts = [
        f"{decision} from {words.models(finding.model for finding in group)} (chance of {words.positive}: "
        f"{PERCENT.between((finding.value or 0 for finding in group), 1)})"
        for decision, group in groups.items()
    ]
    return f"The decision is {', but '.join(parts)}."


def reasons(results: Results, person: Person, model: str) -> tuple[str, list[str]]:
    """The decision, and the features that push hardest towards it."""
    words = results.words
    decision = words.decision(results.find("prediction", row=person.row, model=model)[0])
    sign = 1 if decision == words.positive else -1
    pushes = [
        item
        for item in results.find("contribution", row=person.row, model=model)
        if sign * (item.value or 0) >= shapley.NEGLIGIBLE
    ]
    return decision, [
        f"{shapley.fact(words, item)} {'raises' if sign > 0 else 'lowers'} the chance of {words.positive} "
        f"by {100 * size(item):.1f} points."
        for item in sorted(pushes, key=size, reverse=True)[:REASONS]
    ]


def both_methods(analyses: dict[str, Results], person: Person, model: str) -> Table:
    words = analyses["shapley"].words
    weights = analyses["lime"].find("weight", row=person.row, model=model) if "lime" in analyses else []
    contributions = analyses["shapley"].find("contribution", row=person.row, model=model)
    by_lime = {
        item.feature: Entry(CHANGE.number(item.value), (words.state(item.feature, item.detail["state"]),))
        for item in weights
    }
    by_shapley = {item.feature: item for item in contributions}
    order = list(dict.fromkeys(item.feature for item in ranked([*contributions, *weights])))[:8]
    rows = [
        (
            shapley.labelled(words, person)(by_shapley[name]),
            [Entry(CHANGE.number(by_shapley[name].value)), by_lime.get(name, Entry("–"))],
        )
        for name in order
    ]
    return Table([f"Points towards {words.positive}", "Shapley value", "LIME weight"], rows)


def values(words: Words, person: Person) -> Table:
    return Table(
        ["Feature", "Value"],
        [(words.label(name), [Entry(words.value(name, cell))]) for name, cell in person.values.items()],
    )


def for_model(table: Table, label: str) -> Table:
    """One model's column of a table that has all."""
    if label not in table.header[1:]:
        return Table(table.header, [])
    place = table.header.index(label, 1) - 1
    return Table(
        [table.header[0], label], [(name, [entries[place]]) for name, entries in table.rows], table.links
    )


def selection(results: Results, feature: str, model: str) -> Table:
    """Counts, selection rates and impact ratios, as a bias audit lists them."""
    words = results.words

    def cell(metric: str, group: str | None) -> Entry:
        finding = results.one(metric, feature=feature, model=model, group=group)
        if finding is None:
            return NOT_TESTED
        shown = entry(finding, RATIO if metric == "impact_ratio" else PERCENT)
        return Entry(
            shown.text, tuple(note for note in shown.notes if not note.startswith("n = ")), shown.verdict
        )

    metrics = ("selection_rate", "impact_ratio", "true_positive_rate", "false_positive_rate")
    rows = [
        (
            words.group(feature, item.group),
            [Entry(COUNT.number(_rows(item))), *(cell(metric, item.group) for metric in metrics)],
        )
        for item in results.find("selection_rate", feature=feature, model=model)
    ]
    header = [
        words.label(feature),
        "Rows",
        f"Predicted {words.positive}",
        "Impact ratio",
        "True positive rate",
        "False positive rate",
    ]
    return Table(header, rows)


def _rows(selection_rate: Finding) -> int:
    """All of the group's rows, with any that its figures set aside."""
    return int((selection_rate.n or 0) + selection_rate.detail.get("set_aside", 0))


def unknowns(words: Words, results: Results) -> str:
    counts = {item.feature: 0 for item in results.find("selection_rate") if item.feature in words.columns}
    counts |= {
        item.feature: _rows(item)
        for item in results.find("selection_rate")
        if (item.group or "").casefold() == UNKNOWN
    }
    return (
        "Held-out rows whose group is unknown: "
        f"{listed(f'{count:,} for {words.label(name)}' for name, count in counts.items())}."
    )


def reliance(results: Results, model: str) -> str:
    clear = sorted(
        (item for item in results.find("auc_drop", model=model) if (item.low or 0) > 1e-12),
        key=size,
        reverse=True,
    )[:5]
    named = listed(f"{results.words.quoted(item.feature)} ({DECIMAL.value(item)})" for item in clear)
    return (
        f"By the drop in AUC when shuffled, it relies most on {named}."
        if clear
        else "No single shuffle clearly lowers its AUC."
    )
