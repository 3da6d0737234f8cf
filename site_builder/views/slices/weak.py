"""The weak slices that the search confirmed, and any excess of errors over all rows."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.tables import Entry, entry, side_by_side
from auditfolio.site_builder.components.weights import HARM, SUMMARY, magnitude, strength
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import POINTS, WHY_WITHHELD, Style
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.performance import calibration
from auditfolio.specs.analyses.slices import BIAS, ERROR_RATE, MAE, Slice

# A weak slice is a harm, but to no protected group, so a disparity of like strength comes first.
SLICE_WEIGHT = HARM - 0.2
SLICES = ERROR_RATE, BIAS, MAE
STORY = "weak slices"


def style(finding: Finding, words: Words) -> Style:
    """Return the number style of the finding's error: a signed bias, an absolute error, or a rate."""
    return words.change if finding.metric.endswith("bias") else words.error


def _bias_direction(finding: Finding) -> str:
    """Return the direction of a bias: "too high" or "too low"."""
    return "too high" if finding.direction == "higher" or (finding.value or 0) > 0 else "too low"


def _expected(finding: Finding[Slice], words: Words) -> str:
    """Format the error that is expected in the slice, with the same decimals as the actual one."""
    shown = style(finding, words)
    decimals = words.terms.rough_decimals if finding.value is None else shown.decimals(finding)
    return shown.number(finding.detail.expected, decimals)


def _main_error(finding: Finding[Slice]) -> str:
    """Return "mostly false positives" or "mostly false negatives", or "" if that is not known."""
    kind = finding.detail.main_error
    return f"mostly {kind.replace('_', ' ')}" if kind else ""


def slice_sentence(words: Words, finding: Finding[Slice], in_full: bool = False) -> str:
    """Return one or two sentences on a weak slice. With `in_full`, its error comes with an interval.

    An error rate or an MAE is set beside the expected one, and a bias is given as a size and a direction. A
    withheld slice is described without figures. For an error rate, a second sentence names the main kind of
    extra error, if there is one.
    """
    opening = f"Where {words.conditions(finding.detail.conditions)}, {words.model(finding.model)}"
    direction = _bias_direction(finding)
    if finding.value is None:
        fault = f"predicts {direction}" if finding.metric == BIAS.name else "makes more errors than expected"
        return f"{opening} {fault} (the figure is {WHY_WITHHELD})."
    shown = words.error
    expected = _expected(finding, words)
    if finding.metric == BIAS.name and finding.value < 0:
        low, high = finding.interval
        finding = finding.updated(value=-finding.value, low=-high, high=-low)
    figure = shown.full(finding) if in_full else shown.value(finding) + shown.unit
    if finding.metric == BIAS.name:
        return f"{opening} predicts {figure} {direction} on average."
    if finding.metric == MAE.name:
        return f"{opening} is off by {figure} on average, against {expected} for similar predictions."
    card = words.card(finding.model)
    if card.is_probability:
        basis = f"though its probabilities imply {expected}"
    else:
        alike = "similar scores" if card.has_scores else "the same decision"
        basis = f"against {expected} of all those with {alike}"
    kind = f" The extra errors are {_main_error(finding)}." if _main_error(finding) else ""
    return f"{opening} is wrong for {figure} of {words.rows}, {basis}.{kind}"


def _least_excess(finding: Finding[Slice]) -> float:
    """Return the distance from the expected error to the slice's interval.

    It is 0 if the interval holds the expected error, or is withheld.
    """
    low, high = finding.interval
    expected = finding.detail.expected
    return max(0, low - expected, expected - high)


def _by_slice(results: Results) -> list[list[Finding[Slice]]]:
    """Return one list for each weak slice, with the findings of the models that it is weak for.

    Both the lists and their findings start with the largest significant excess of errors, which for a list is
    summed over its models. Each metric, and each direction of a bias, has its own list.
    """
    found = sorted(results.find(*SLICES), key=_least_excess, reverse=True)
    groups = grouped(
        found, lambda item: (item.group, item.metric, item.metric == BIAS.name and _bias_direction(item))
    ).values()
    return sorted(groups, key=lambda group: -sum(map(_least_excess, group)))


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on the weakest slice, one on all other weak slices, and one on any overall excess.

    Each is yielded only if there is such a finding. The weakest slice has the largest significant excess of
    errors, summed over the models.
    """
    words = results.words
    if slices := _by_slice(results):
        worst, *others = slices
        exhibits = _tables(results, [item for group in slices for item in group])
        excesses = [item.updated(low=_least_excess(item), high=None) for item in worst]
        weight = SLICE_WEIGHT + strength(excesses, results, scale=words.scale)
        quoted = worst[0]
        faults = {
            ERROR_RATE.name: "make more errors than expected",
            MAE.name: "make larger errors than usual",
            BIAS.name: f"predict {_bias_direction(quoted)}",
        }
        title = audited(words, worst).does(
            f"{faults[quoted.metric]} where {words.conditions(quoted.detail.conditions)}"
        )
        action = "Review the cases in the weak subgroups by hand until the errors there are fixed."
        yield Claim(title, slice_sentence(words, quoted), worst, exhibits, weight, STORY, action)
        if rest := [item for group in others for item in group]:
            title = (
                "The search found further weaknesses."
                if others[1:]
                else "The search found one more weakness."
            )
            yield Claim(title, slice_sentence(words, rest[0]), rest, exhibits, SLICE_WEIGHT, STORY, action)
    if found := largest_first(overconfident(results)):
        yield _overconfidence_claim(results, found)


def overconfident(results: Results, **fields: object) -> list[Finding]:
    """Return the findings of models whose overall error rate exceeds what their scores predict."""
    return list(filter(is_problem, results.find("excess_error_rate", **fields)))


def excess_sentence(words: Words, finding: Finding) -> str:
    """Return a sentence on a model's excess of errors over all rows.

    A withheld excess is stated without a figure.
    """
    opening = f"Over all rows, the error rate of {words.model(finding.model)} is"
    if finding.value is None:
        return f"{opening} above what its scores imply (the excess is {WHY_WITHHELD})."
    return f"{opening} {POINTS.value(finding)}{POINTS.unit} above what its scores imply."


def _overconfidence_claim(results: Results, found: list[Finding]) -> Claim:
    """Return the claim that these models, the worst first, are wrong more often than their scores imply."""
    label = "Error rate above what the scores imply, in points"
    return Claim(
        subject(results.words, found).does("are overconfident"),
        excess_sentence(results.words, found[0]),
        found,
        {"overconfidence": side_by_side(results, found, lambda _: label, POINTS, "Over all rows")},
        SUMMARY + magnitude(found[0].value or 0),
        calibration.STORY,
        calibration.ACTION,
    )


def _tables(results: Results, ordered: list[Finding[Slice]]) -> dict[str, Evidence | None]:
    """Return a table of these weak slices for each measure of error, by the name that embeds use."""
    words = results.words
    unit = words.change_unit
    names_and_headings = {
        ERROR_RATE.name: ("wrong decisions where", "Error rate where"),
        BIAS.name: (f"prediction less the real amount ({unit}) where", f"Bias, in {unit}, where"),
        MAE.name: (f"mean size of the error ({unit}) where", f"Mean absolute error, in {unit}, where"),
    }

    def show(finding: Finding[Slice]) -> Entry:
        kind = _bias_direction(finding) if finding.metric == BIAS.name else _main_error(finding)
        expected = f"expected {_expected(finding, words)}"
        return entry(finding.updated(direction=None), style(finding, words), expected, kind)

    tables: dict[str, Evidence | None] = {}
    for metric, found in grouped(ordered, lambda item: item.metric).items():
        name, heading = names_and_headings[metric]
        tables[name] = side_by_side(
            results, found, lambda item: words.conditions(item.detail.conditions), show, heading
        )
    return tables
