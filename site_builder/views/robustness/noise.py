"""How far random noise, and the worst change of the same size, alter a model's decisions or predictions."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import budgets
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import share_cell
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry, side_by_side
from auditfolio.site_builder.results import Results, position
from auditfolio.site_builder.text.numbers import PERCENT, Style, capitalised, counted
from auditfolio.site_builder.text.quantifiers import largest_first
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.fragility import fragility_claim
from auditfolio.specs.analyses.robustness import FRAGILE_SHARE, SLIGHT_NOISE, Moved

METRICS = "noise_move", "worst_move", "noise_flips", "worst_flips"
# A prediction changes little if its mean change is under this share of `Words.scale`, which is a twentieth
# of the target's standard deviation.
SMALL_MOVE = 0.025


def _style(metric: str, words: Words) -> Style:
    return words.size if metric.endswith("move") else PERCENT


def _cause(metric: str) -> str:
    """Return the kind of perturbation that the metric measures, as a noun phrase."""
    return "random noise" if metric.startswith("noise") else "the worst deliberate change found"


def _effect(metric: str, words: Words) -> str:
    """Return what the metric measures, as a noun phrase.

    That is the mean change in the prediction for a metric that ends in "move". Otherwise it is the decisions
    that flip or, in regression, the predictions that cross the aim.
    """
    if metric.endswith("move"):
        return "mean change in the prediction"
    return "predictions that cross the aim" if words.is_amount else "decisions that flip"


def _features(finding: Finding[Moved]) -> str:
    """Return how many features are perturbed, as in "3 of 8 features"."""
    return f"{finding.detail.moved} of {counted(finding.detail.features, 'feature')}"


def describe(finding: Finding[Moved], words: Words) -> str:
    """Return a sentence on the decisions that one perturbation flips, or on how far it moves predictions."""
    extent = f"up to {finding.at} standard deviations, in {_features(finding)}"
    cause = f"{capitalised(_cause(finding.metric))} ({extent})"
    model = words.model(finding.model)
    if finding.metric.endswith("move"):
        return f"{cause} moves the prediction of {model} by {words.size.full(finding)} on average."
    return f"{cause} flips {PERCENT.full(finding)} of the decisions of {model}."


def quoted_budget(results: Results) -> float | None:
    """Return the smallest size of noise tested that is at least `SLIGHT_NOISE`, or None if there is none.

    Integer features may need a larger size before they change at all.
    """
    return min((at for at in map(position, results.find(*METRICS)) if at >= SLIGHT_NOISE), default=None)


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on slight noise: that models are fragile, or else how far it alters their results.

    In regression, the claim on how far predictions move is given even after one on fragility. If
    `quoted_budget` is None, one claim says that noise was not tested, unless no model has results. The claim
    on how far results alter quotes both random noise and a deliberate change of the same size.
    """
    budget = quoted_budget(results)
    if budget is None:
        if results.models:
            yield Claim("Noise was not tested.", "No feature can change by a small amount.")
        return
    exhibits = {"slight noise": _table(results, budget)}
    fragility = fragility_claim(
        results, "noise_flips", lambda finding: f"slight noise in {_features(finding)}", exhibits
    )
    if fragility:
        yield fragility
    words = results.words
    if fragility and not words.is_amount:
        return
    kind = "move" if words.is_amount else "flips"
    noise, worst = (largest_first(results.find(f"{how}_{kind}", at=budget)) for how in ("noise", "worst"))
    text = (
        f"The test adds slight random noise to {_features(noise[0])}. That {_does(noise, words)}. "
        f"An equally small but deliberate change {_does(worst, words)}."
    )
    yield Claim(_title(noise[0], words), text, noise, exhibits)


def _does(findings: list[Finding], words: Words) -> str:
    """Return a predicate with the first (largest) finding's figure.

    If the domain has several models, it names all those whose figure prints the same, unless that is zero for
    several. It says "up to" if any other figure is smaller. The figure is the share of decisions that flip
    or, in regression, the mean change in a prediction.
    """
    top = findings[0]
    style = _style(top.metric, words)
    tied = [item.model for item in findings if style.value(item) == style.value(top)]
    up_to = "up to " if len(tied) < len(findings) else ""
    is_named = len(words.domain.models) > 1 and (top.value or not findings[1:])
    whose = f" ({words.models(tied)})" if is_named else ""
    if words.is_amount:
        return f"moves a prediction by {up_to}{words.size.span([top])} on average{whose}"
    return f"flips {up_to}{PERCENT.value(top)} of decisions{whose}"


def _title(largest: Finding, words: Words) -> str:
    """Return a sentence on how much slight noise matters, from its largest effect on any model.

    In regression, it "barely" changes the predictions if the effect is under SMALL_MOVE of the scale.
    Otherwise it flips no decision, "few" (under half of FRAGILE_SHARE), "some" (under FRAGILE_SHARE) or
    "many".
    """
    if words.is_amount:
        is_small = largest.figure < SMALL_MOVE * words.scale
        effect = "barely changes the predictions" if is_small else "can change the predictions noticeably"
        return f"Slight noise {effect}."
    if not largest.value:
        return "Slight noise flipped no decision."
    if largest.figure < FRAGILE_SHARE / 2:
        return "Slight noise flips few decisions."
    return f"Slight noise can flip {'some' if largest.figure < FRAGILE_SHARE else 'many'} decisions."


def _table(results: Results, budget: float) -> Table:
    """Return a table of each model's response to perturbations of this size."""
    words = results.words

    def label(finding: Finding) -> str:
        return f"{capitalised(_cause(finding.metric))}: {_effect(finding.metric, words)}"

    def show(finding: Finding) -> Entry:
        style = _style(finding.metric, words)
        shown = entry(finding, style)
        return replace(shown, text=shown.text + style.unit)

    name = f"Changes of up to {budget} standard deviations"
    table = side_by_side(results, results.find(*METRICS, at=budget), label, show, f"{name}, with 95% CI")
    return replace(table, name=name)


def charts(results: Results) -> Iterator[tuple[str, Chart]]:
    """Yield each metric that was measured, with its chart against the size of the perturbation."""
    words = results.words
    for metric in filter(results.find, METRICS):
        effect = _effect(metric, words)
        title = f"{capitalised(effect)} under {_cause(metric)}"
        y_title = f"{effect}, in {words.change_unit}" if metric.endswith("move") else effect
        x_title = "largest change to each feature, in standard deviations"
        yield metric, budgets(results, results.find(metric), title, x_title, y_title, _style(metric, words))


def cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for the effect of slight noise, at the size that the page quotes.

    It shows the flip rate or, in regression, the mean change. A note counts the features that were perturbed.
    It is NOT_TESTED if the model has no such finding.
    """
    words = results.words
    metric = "noise_move" if words.is_amount else "noise_flips"
    noise = results.one(metric, model=model, at=quoted_budget(results))
    if noise is None:
        return NOT_TESTED
    shown = share_cell(noise)
    if words.is_amount:
        shown = Entry(
            words.size.span([noise]), (f"({words.size.interval(noise)})",), badge(noise), finding=noise
        )
    return replace(shown, notes=(*shown.notes, f"noise in {_features(noise)}"))
