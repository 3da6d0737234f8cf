from auditfolio.artifacts import Person
from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import CHANGE, DECIMAL, PERCENT, listed
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.sentences.shapley import fact
from auditfolio.site_builder.tables import Entry, Table
from auditfolio.site_builder.words import Words


def describe(finding: Finding, words: Words) -> str:
    feature, who = words.quoted(finding.feature), words.name(finding.row) if finding.row else ""
    match finding.metric:
        case "mask":
            return (
                f"{f'For {who}' if who else 'On average'}, step {finding.at} of TabNet gives {feature} "
                f"{PERCENT.full(finding)} of its attention."
            )
        case "excitation":
            value = words.value(finding.feature, finding.detail["to"])
            return (
                f"Setting {feature} to {value} raises the output of step {finding.at} of TabNet by "
                f"{DECIMAL.value(finding)}."
            )
        case "integrated_gradient":
            return (
                f"For {who}, integrated gradients credit {fact(words, finding)} with "
                f"{CHANGE.value(finding)} points."
            )
    subject = f"the average input, from which {who} is reached," if finding.metric == "base" else who
    return f"TabNet gives {subject} a chance of {words.positive} of {PERCENT.value(finding)}."


def answer(results: Results) -> str:
    steps = grouped(results.find("mask", row=None), lambda finding: finding.at)
    tops = [max(group, key=size) for group in steps.values()]
    parts = [
        f"step {top.at} to {results.words.quoted(top.feature)} ({PERCENT.number(top.value, 0)})"
        for top in tops
    ]
    return (
        f"On average, TabNet gives the most attention in {listed(parts)}. Attention shows where a step "
        "looks, and is not an explanation of the prediction."
    )


def credited(results: Results, person: Person) -> str:
    start, end = (results.find(metric, row=person.row)[0].value or 0 for metric in ("base", "prediction"))
    return (
        f"Integrated gradients add up to {CHANGE.number(end - start)} points: from {PERCENT.number(start)} "
        f"for the average input to {PERCENT.number(end)} for this case"
    )


def exciting(results: Results) -> Table:
    words = results.words
    rows = [
        (
            f"Step {step}",
            [
                Entry(
                    "; ".join(
                        f"{words.label(item.feature)}: {words.value(item.feature, item.detail['to'])}"
                        for item in group
                    )
                )
            ],
        )
        for step, group in grouped(results.find("excitation"), lambda finding: finding.at).items()
    ]
    return Table(["Step", "Changes to a typical row that excite it most, largest first"], rows)
