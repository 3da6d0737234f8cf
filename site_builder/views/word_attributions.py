"""Shapley values of words: their means as a chart, and single texts with their words shaded."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from statistics import median

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.site_builder.charts.bars import contribution_bars
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.passages import Passage, Passages, shaded
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry
from auditfolio.site_builder.components.weights import CONTEXT, Headline
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.decisions import decision, score
from auditfolio.site_builder.text.numbers import PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.plots.word_attributions import ExplainedText, WordAttributionsPlot

# The most words for each direction, in a chart and in a sentence.
DRAWN = 8
NAMED = 2
# A value or a share of attention must be this large for the deepest shade.
DEEP = 0.05
KINDS = {"example": "the study's own examples", "case": "real cases"}


def describe(finding: Finding, words: Words) -> str:
    return (
        f"For {words.model(finding.model)}, “{finding.group}” changes the {score(words, finding.at)} by "
        f"{words.change.full(finding)}, on average over the texts that have it."
    )


def _top_words(found: list[Finding], count: int) -> tuple[list[Finding], list[Finding]]:
    """Return up to `count` words that raise the score most, and up to `count` that lower it most."""
    ranked = sorted(found, key=size, reverse=True)
    raising = [item for item in ranked if item.figure > 0]
    lowering = [item for item in ranked if item.figure < 0]
    return raising[:count], lowering[:count]


def _named(found: list[Finding]) -> str:
    """Return the findings' words, quoted and joined into a list in prose."""
    return listed(f"“{item.group}”" for item in found)


def _is_clear(finding: Finding) -> bool:
    """Whether the interval excludes zero."""
    return finding.interval[0] > 0 or finding.interval[1] < 0


def margin(results: Results) -> str:
    """Return half the median width of the mean Shapley values' intervals, formatted."""
    ends = (item.interval for item in results.find("mean_value"))
    return results.words.size.number(median(high - low for low, high in ends) / 2)


def _summary(found: list[Finding], words: Words) -> str:
    """Return a clause that names the words that most move one model's score for one decision.

    In each direction, it stops at the first word whose interval includes zero.
    """
    sure = (list(takewhile(_is_clear, top)) for top in _top_words(found, NAMED))
    ways = zip(("raised", "lowered"), sure, strict=True)
    moves = ", and ".join(f"{verb} most by {_named(top)}" for verb, top in ways if top)
    return f"the {score(words, found[0].at)} is {moves or 'moved most by words whose effects are uncertain'}"


def answer(results: Results) -> str:
    words = results.words
    if not (found := results.find("mean_value")):
        return f"No word that {MIN_PEOPLE} or more people share was found to move the score."
    own = [item for item in found if item.model == found[0].model]
    top = max(own, key=size)
    return f"For {words.model(top.model)}, {_summary([item for item in own if item.at == top.at], words)}."


def charts(results: Results, model: str) -> Iterator[tuple[str, Chart]]:
    """Yield a name and a chart of mean Shapley values: one for a binary decision, or one for each class."""
    words = results.words
    for name, found in grouped(results.find("mean_value", model=model), lambda item: item.at).items():
        up, down = _top_words(found, DRAWN)
        steps = [(str(item.group), item.figure) for item in (*up, *reversed(down))]
        title = f"For {words.model(model)}, {_summary(found, words)}"
        axis = f"mean value, in {words.change_unit}"
        ranked = sorted(found, key=lambda item: -item.figure)
        table = Table(
            ["Word", axis.capitalize()], [(str(item.group), [entry(item, words.change)]) for item in ranked]
        )
        suffix = f" {name}" if words.is_multiclass else ""
        if steps:
            yield model + suffix, replace(contribution_bars(words, title, axis, steps), table=table)


def _texts(results: Results, model: str) -> list[ExplainedText]:
    return results.plot_of(model, WordAttributionsPlot)["texts"]


def _decision_sentence(text: ExplainedText, words: Words) -> str:
    """Return a sentence that gives a text's decision and, if its outcome is known, whether that was right."""
    decided = f"Decided {decision(words, text['decision'])}"
    if text.get("outcome") is None:
        return f"{decided}."
    if text["outcome"] == text["decision"]:
        return f"{decided}, rightly."
    return f"{decided}, wrongly: it was {decision(words, text['outcome'])}."


def coloured(results: Results, model: str, kind: str) -> Passages | None:
    """Return the texts of this kind (a key of `KINDS`) shaded by Shapley value, or None if there are none."""
    words = results.words
    texts = [text for text in _texts(results, model) if text["kind"] == kind]
    if not texts:
        return None

    def passage(text: ExplainedText) -> Passage:
        whole = words.output.number(text["score"])
        base = words.output.number(text["base"])
        decided = _decision_sentence(text, words)
        label = f"{decided} The {score(words, text['scored'])} is {whole}; with no words, {base}."
        parts = text["words"], text["gaps"], text["values"]
        return Passage(label, shaded(*parts, ("raises", "lowers"), words.change.number, DEEP))

    error = max(text["error"] for text in texts)
    what = "the chance of the class decided" if words.is_multiclass else f"the {words.quantity}"
    note = f"Figures are in {words.change_unit}, and all of a text's add up to its change from no words."
    if error:
        note += f" They are estimates, within about {words.size.number(2 * error)}."
    return Passages(
        f"What each word adds to {what}, for {words.model(model)}, in {KINDS[kind]}",
        list(map(passage, texts)),
        {"raises": "raises it", "lowers": "lowers it"},
        note,
    )


def attended(results: Results, model: str) -> Passages | None:
    """Return the texts shaded by the last layer's attention, or None if none has attention weights."""

    def passage(text: ExplainedText, attention: list[float]) -> Passage:
        parts = text["words"], text["gaps"], attention
        rest = PERCENT.number(max(0, 1 - sum(attention)), 0)
        label = (
            f"{_decision_sentence(text, results.words)} Punctuation and the model's own markers get {rest}."
        )
        return Passage(label, shaded(*parts, ("attended",) * 2, lambda share: PERCENT.number(share, 0), DEEP))

    texts = [passage(text, text["attention"]) for text in _texts(results, model) if text["attention"]]
    title = f"Where the last layer of {results.words.model(model)} looks, which need not be why it decides"
    warning = (
        "Attention is not an explanation: it has no direction, and other weights can give the same decision. "
        "Where it differs from the Shapley values, believe those."
    )
    return Passages(title, texts, {"attended": "share of attention"}, warning) if texts else None


def headlines(results: Results) -> Iterator[Headline]:
    if results.find("mean_value"):
        yield Headline(CONTEXT, None, answer(results))


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell that names the words with the largest mean Shapley values."""
    found = sorted(results.find("mean_value", model=model), key=size, reverse=True)
    return Entry(_named(found[: NAMED + 1])) if found else NOT_TESTED


SCORECARD = [Question("Which common words move the score most?", _cell)]
