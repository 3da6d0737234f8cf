"""Shapley values of words: their means as a chart, and single texts with their words shaded."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import median

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.site_builder.charts.bars import contribution_bars
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.passages import Passage, Passages, Piece, shaded
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.tables import NOT_TESTED, Entry, Table, entry
from auditfolio.site_builder.components.weights import CONTEXT
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.decisions import decision, score
from auditfolio.site_builder.text.model_names import mention, said_of
from auditfolio.site_builder.text.numbers import PERCENT, Style, capitalised, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.plots.word_attributions import ExplainedText, WordAttributionsPlot

# The most words in each direction of a chart, and in a scorecard cell.
DRAWN = 8
NAMED = 3
# A value or a share of attention must be this large for the deepest shade.
DEEP = 0.05
KINDS = {"example": "the study's own examples", "case": "real cases"}


def _style(words: Words) -> Style:
    """Return the format of a mean Shapley value, which always has the decimals that the bars print."""
    return replace(words.change, fewest=words.change.usual, most=words.change.usual)


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence with a word's mean Shapley value for one decision, over the texts that have it."""
    return (
        f"For {words.model(finding.model)}, “{finding.group}” changes the {score(words, finding.at)} by "
        f"{_style(words).full(finding)}, on average over the texts that have it."
    )


def _top_words(found: list[Finding], count: int) -> tuple[list[Finding], list[Finding]]:
    """Return up to `count` words that raise the score most, and up to `count` that lower it most.

    Each list starts with the largest effect. A word with a value of 0 is in neither.
    """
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


def _summary(found: list[Finding], words: Words) -> tuple[str, str, list[Finding]]:
    """Return a title, a text and the quoted findings, from one model's mean values for one decision.

    They name the top word in each direction, unless its interval includes zero. If that leaves no word, they
    call the effects uncertain, and quote the first finding.
    """
    model = found[0].model
    quoted = [item for top in _top_words(found, 1) for item in top if _is_clear(item)]
    if not quoted:
        title = f"The effects of the strongest words on {mention(words, model)} are uncertain."
        return title, "The confidence interval of each top word includes zero.", found[:1]
    moves = []
    values = []
    for item in quoted:
        is_first = item is quoted[0]
        verb = "raises" if item.figure > 0 else "lowers"
        what = f"the {score(words, item.at)}" if is_first else "it"
        moves.append(f"“{item.group}” {verb} {what} most")
        values.append(f"“{item.group}” changes {what} by {_style(words).value(item)}{words.change.unit}")
    title = said_of(words, model, f"among common words, {', and '.join(moves)}.")
    return title, f"On average, {', and '.join(values)} (Shapley values).", quoted


def _by_decision(results: Results, model: str) -> list[list[Finding]]:
    """Return the model's mean values in a group for each decision, that with the largest value first."""
    found = sorted(results.find("mean_value", model=model), key=size, reverse=True)
    return list(grouped(found, lambda item: item.at).values())


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each model, on the words that raise and lower its score most.

    It covers only the decision with the largest mean value. A model with no mean values gets a claim that no
    word was found. Only the first model that has any gets a weight.
    """
    weight: float | None = CONTEXT
    for card in results.models:
        if groups := _by_decision(results, card.name):
            exhibits = dict(charts(results, card.name)[:1])
            yield Claim(*_summary(groups[0], results.words), exhibits, weight)
            weight = None
        else:
            title = f"No common word was found to sway {mention(results.words, card.name)}."
            yield Claim(title, f"Only words that {MIN_PEOPLE} or more people used were tested.")


def charts(results: Results, model: str) -> list[tuple[str, Chart]]:
    """Return a name and a chart of mean Shapley values for each decision, in the order of `_by_decision`.

    A chart draws up to DRAWN words in each direction, and its table has them all. A decision whose values are
    all zero has no chart.
    """
    words = results.words
    axis = f"mean Shapley value, in {words.change_unit}"
    drawn = []
    for found in _by_decision(results, model):
        up, down = _top_words(found, DRAWN)
        steps = [(str(item.group), item.figure) for item in (*up, *reversed(down))]
        title = f"The words that move the {score(words, found[0].at)} most, for {words.in_prose(model)}"
        ranked = sorted(found, key=lambda item: -item.figure)
        rows = [(str(item.group), [entry(item, _style(words))]) for item in ranked]
        table = Table(["Word", capitalised(axis)], rows)
        name = f"{model} {found[0].at}" if words.is_multiclass else model
        if steps:
            drawn.append((name, replace(contribution_bars(words, title, axis, steps), table=table)))
    return drawn


def _texts(results: Results, model: str) -> list[ExplainedText]:
    return results.plot_of(model, WordAttributionsPlot)["texts"]


def _decision_sentence(text: ExplainedText, words: Words) -> str:
    """Return a sentence that gives a text's decision and, if its outcome is known, whether that was right."""
    predicted = f"Predicted {decision(words, text['decision'])}"
    if text.get("outcome") is None:
        return f"{predicted}."
    if text["outcome"] == text["decision"]:
        return f"{predicted}, which was correct."
    return f"{predicted}, but it was actually {decision(words, text['outcome'])}."


def _printed(value: float, words: Words) -> float:
    """Return a score, or a change in one, rounded as it is printed."""
    return round(words.output.scale * value, words.output.usual) / words.output.scale


def _sum_sentence(text: ExplainedText, pieces: list[Piece], words: Words) -> str:
    """Return sentences that lead from the score with no words to the text's score.

    The words without a number take the remainder, so that the printed figures add up. If every word has a
    number, any remainder is put down to rounding.
    """
    base = _printed(text["base"], words)
    whole = _printed(text["score"], words)
    numbered = [piece.value for piece in pieces if piece.is_numbered]
    subtotal = _printed(sum(numbered), words)
    remainder = _printed(whole - base - subtotal, words)
    parts = [f"the numbered words add {words.change.number(subtotal)}"] if numbered else []
    if len(numbered) < len(text["words"]):
        parts.append(f"the {'other ' if numbered else ''}words add {words.change.number(remainder)}")
    elif remainder:
        parts.append(f"rounding adds {words.change.number(remainder)}")
    start = f"With no words, the {score(words, text['scored'])} is {words.output.number(base)}."
    if not parts:
        return start
    return f"{start} {capitalised(listed(parts))}, which makes {words.output.number(whole)}."


def coloured(results: Results, model: str, kind: str) -> Passages | None:
    """Return the texts of this kind (a key of `KINDS`) shaded by Shapley value, or None if there are none.

    Each text is headed by its decision, and by how its words add up to its score. The note gives the margin
    of error if any values are estimates.
    """
    words = results.words
    texts = [text for text in _texts(results, model) if text["kind"] == kind]
    if not texts:
        return None

    def passage(text: ExplainedText) -> Passage:
        values = [_printed(value, words) for value in text["values"]]
        pieces = shaded(text["words"], text["gaps"], values, ("raises", "lowers"), words.change.number, DEEP)
        return Passage(f"{_decision_sentence(text, words)} {_sum_sentence(text, pieces, words)}", pieces)

    error = max(text["error"] for text in texts)
    what = "the probability of the predicted class" if words.is_multiclass else f"the {words.quantity}"
    note = f"The numbers are Shapley values, in {words.change_unit}."
    if error:
        note += f" They are estimates, accurate to about {words.size.number(2 * error)}."
    return Passages(
        f"What each word adds to {what}, for {words.in_prose(model)}, in {KINDS[kind]}",
        list(map(passage, texts)),
        {"raises": "raises it", "lowers": "lowers it"},
        note,
    )


def attended(results: Results, model: str) -> Passages | None:
    """Return the texts shaded by the last layer's attention, or None if none has attention weights.

    Each text is headed by its decision, and by the share of attention on punctuation and special tokens. The
    note warns that attention is not an explanation.
    """

    def passage(text: ExplainedText, attention: list[float]) -> Passage:
        parts = text["words"], text["gaps"], attention
        rest = PERCENT.number(max(0, 1 - sum(attention)), 0)
        label = f"{_decision_sentence(text, results.words)} Punctuation and special tokens get {rest}."
        return Passage(label, shaded(*parts, ("attended",) * 2, lambda share: PERCENT.number(share, 0), DEEP))

    texts = [passage(text, text["attention"]) for text in _texts(results, model) if text["attention"]]
    title = f"Where the last layer of {results.words.model(model)} attends"
    warning = (
        "Attention is not an explanation. It has no direction, and other weights can give the same decision. "
        "Where it differs from the Shapley values, trust those."
    )
    return Passages(title, texts, {"attended": "share of attention"}, warning) if texts else None


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell that names the NAMED words with the largest absolute mean Shapley values.

    It is "not tested" if the model has none.
    """
    found = sorted(results.find("mean_value", model=model), key=size, reverse=True)
    return Entry(_named(found[:NAMED])) if found else NOT_TESTED


SCORECARD = [Question("Which common words move the score most?", _cell)]
