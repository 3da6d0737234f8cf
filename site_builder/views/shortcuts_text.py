"""The view of text shortcuts: single words that flip a decision whatever the rest of the text says."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.site_builder.charts import dots
from auditfolio.site_builder.charts.dot_plot import MAX_LABELLED
from auditfolio.site_builder.charts.figure import GREY, Chart, Json
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, pivot
from auditfolio.site_builder.components.weights import CAVEAT, CONTEXT, UNSOUND, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.decisions import decision
from auditfolio.site_builder.text.model_names import said_of
from auditfolio.site_builder.text.numbers import PERCENT, counted, listed
from auditfolio.site_builder.text.quantifiers import subject
from auditfolio.site_builder.text.searches import reach, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import near_copies
from auditfolio.specs.near_copies import NEAR_COPIES
from auditfolio.specs.spec import TOO_FEW
from auditfolio.specs.text_shortcuts import DECIDES, DETECTABLE_WORD, UNSETTLED, WORD, Searched, Tried

TOO_FEW_TEXTS = "There are too few texts with each decision, or too few shared words, to complete the search."
# The most words in the chart.
DRAWN = 16


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on a word's effect or, for the finding that records the search, on its coverage.

    A word is given with the shares of texts that flip when it is inserted, when a neutral word is inserted,
    and when it is removed.
    """
    if finding.metric == NEAR_COPIES.name:
        return near_copies.describe(finding, words)
    if finding.metric == DETECTABLE_WORD.name:
        return _coverage(finding, words)
    detail = finding.detail
    target = decision(words, finding.at)
    return (
        f"For {words.model(finding.model)}, inserting “{finding.group}” into texts not predicted {target} "
        f"flips {PERCENT.full(finding)} of them to {target}. A neutral word flips {_control(finding)}. "
        f"Removing “{finding.group}” flips {PERCENT.number(detail.removed, 0)} of the {detail.holders} "
        "tested texts that have it."
    )


def _control(finding: Finding[Tried]) -> str:
    """Return the share of the same texts that a neutral word flips, formatted."""
    return PERCENT.number(finding.detail.control, 0)


def _limit(finding: Finding[Tried]) -> str:
    """Return the limit on the share of texts that the word flips and a neutral word does not, formatted."""
    return PERCENT.number(finding.detail.limit, 0)


def _coverage(finding: Finding[Searched], words: Words) -> str:
    """Return sentences on how many words the search screened and skipped, and how small an effect it finds.

    If some shared words were not screened, it gives no effect size and asks for a higher `effort.rows`.
    """
    if finding.text:
        return finding.text
    detail = finding.detail
    tried = f"{detail.tried:,} of the" if detail.tried < detail.shared else "the"
    power = reach(finding, f"a word that flips {PERCENT.number(finding.value, 0)} of decisions")
    if detail.tried < detail.shared:
        power = "the search is inconclusive until effort.rows is raised"
    return (
        f"For {words.model(finding.model)}, the search screened {tried} {counted(detail.shared, 'word')} "
        f"that {MIN_PEOPLE} or more people used. Among those, {power}. It did not test "
        f"{counted(detail.rare, 'rarer word')}."
    )


def _strongest(results: Results, **fields: object) -> list[Finding[Tried]]:
    """Return the tested words that match `fields`, from the highest flip rate down."""
    return sorted(results.find(WORD, **fields), key=size, reverse=True)


def _suspects(results: Results, **fields: object) -> list[Finding[Tried]]:
    """Return the words that decide alone or, if none does, the unsettled ones. The strongest comes first."""
    decisive = _strongest(results, verdict=DECIDES.name, **fields)
    return decisive or _strongest(results, verdict=UNSETTLED.name, **fields)


def _insertion(finding: Finding[Tried], words: Words) -> str:
    """Return a sentence on the share of texts with another decision that flip when the word is inserted.

    It names the model only if the domain has several.
    """
    target = decision(words, finding.at)
    sentence = (
        f"adding “{finding.group}” changes the prediction to {target} in {PERCENT.value(finding)} of the "
        "texts that had a different prediction."
    )
    return said_of(words, finding.model, sentence)


def _effect(finding: Finding[Tried], words: Words) -> str:
    """Return sentences on the shares of texts that the word, and a neutral word, flip when inserted."""
    return f"{_insertion(finding, words)} A neutral word flips {_control(finding)}."


def _within_limit(tried: list[Finding[Tried]], words: Words) -> str:
    """Return sentences that name the strongest word, and compare its flip rate with its limit.

    `tried` has at least one finding, the strongest first, and none has a verdict. A word that ties with
    another is only "one of the strongest". A rate over the limit is explained by the flips that a neutral
    word causes too.
    """
    top = tried[0]
    is_tied = any(item.figure == top.figure and item.group != top.group for item in tried)
    rank = "One of the strongest words" if is_tied else "The strongest word"
    opening = f"{rank} tested is “{top.group}”."
    within = f"does not exceed {_limit(top)}, so the word does not count as a shortcut."
    if top.figure <= top.detail.limit:
        return f"{opening} {_insertion(top, words)} That {within}"
    return f"{opening} {_effect(top, words)} The rest {within}"


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on words, and any claim on near copies: first if it is a problem, and else last."""
    every = [*_word_claims(results), *near_copies.claims(results)]
    yield from sorted(every, key=lambda claim: claim.story != near_copies.STORY)


def _word_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each word that is some model's strongest shortcut, the strongest first.

    Models with the same word share a claim. One more claim follows on the strongest unsettled word, if there
    is any. With neither kind of word, the only claim is about the search itself. A shortcut's claim quotes
    its first model, and also names that model's other flagged words.
    """
    words = results.words
    exhibits: dict[str, Evidence | None] = {"words": chart(results)}
    by_model = grouped(_strongest(results, verdict=DECIDES.name), lambda item: item.model)
    for tops in grouped((found[0] for found in by_model.values()), lambda item: item.group).values():
        top, *rest = by_model[tops[0].model]
        others = listed(f"“{item.group}”" for item in rest)
        more = f" The search also flagged {others}." if rest else ""
        yield Claim(
            subject(words, tops).does(f"let the word “{top.group}” override the rest of the text"),
            _effect(top, words) + more,
            [*tops, *(item for each in tops for item in by_model[each.model][1:])],
            exhibits,
            UNSOUND + strength([top], results),
            story="word shortcut",
            action=f"Ask an expert whether “{top.group}” should decide alone, and retrain without it if not.",
        )
    unsettled = _strongest(results, verdict=UNSETTLED.name)
    for top in unsettled[:1]:
        title = f"The word “{top.group}” may override the rest of the text."
        text = f"{_effect(top, words)} The tests could not confirm that it is a shortcut."
        action = f"Read some texts with “{top.group}”, and check whether it should matter so much."
        yield Claim(title, text, [top], exhibits, CAVEAT, action=action)
    if not by_model and not unsettled:
        yield _search_claim(results, exhibits)


def _search_claim(results: Results, exhibits: dict[str, Evidence | None]) -> Claim:
    """Return the claim for a search that flagged no word. It is inconclusive if any model's search is.

    It quotes the tested word that flips the most texts, if there is one. It ends by saying that rare words
    were not tested or, if so for any model, that there are too few texts.
    """
    tried = _strongest(results)
    search = weakest(item for item in results.find(DETECTABLE_WORD) if item.verdict)
    sentences = [_within_limit(tried, results.words)] if tried else []
    is_short = bool(results.find(DETECTABLE_WORD, verdict=TOO_FEW.name))
    untested = TOO_FEW_TEXTS if is_short else "Rare words were not tested."
    sentences.append(search.text if search and search.text and not tried else untested)
    title = "No common word was found to override the rest of the text."
    if search:
        title = "The search for shortcut words is inconclusive."
    quoted = tried[:1]
    return Claim(title, " ".join(sentences), [*quoted, search] if search else quoted, exhibits, CONTEXT)


def _label(finding: Finding, words: Words) -> str:
    """Return a word and the decision that it brings, as in "“refund” → complaint"."""
    return f"“{finding.group}” → {decision(words, finding.at).strip('“”')}"


def chart(results: Results) -> Chart | None:
    """Return a dot plot of the words' flip rates, flagged words first, or None if no word was tested.

    Each word's line also marks its limit, and the flip rate of a neutral word. At most DRAWN words are
    drawn, and fewer if there are many models.
    """
    if not (found := _strongest(results)):
        return None
    found.sort(key=lambda item: (item.verdict != DECIDES.name, not item.verdict))
    most = min(DRAWN, max(1, MAX_LABELLED // len(results.models)))
    drawn = dots(
        results,
        found,
        lambda item: _label(item, results.words),
        PERCENT,
        "Decisions that flip when one word is inserted",
        "decisions that flip (with 95% CI)",
        most=most,
        show=lambda item: entry(item, PERCENT, f"a neutral word: {_control(item)}", f"limit: {_limit(item)}"),
    )
    assert drawn
    # The whole scale, so that a small share looks small.
    drawn.figure["layout"]["xaxis"]["range"] = [-2, 102]
    lines = list(pivot(results, found, lambda item: _label(item, results.words)).values())[:most]
    plotted = [line[card.name] for card in results.models for line in lines if card.name in line]
    heights = [y for trace in drawn.figure["data"] for y in trace["y"]]
    drawn.figure["data"] += [
        _marks("a neutral word", "x-thin", [item.detail.control for item in plotted], heights),
        _marks("limit for a shortcut", "line-ns", [item.detail.limit for item in plotted], heights),
    ]
    drawn.figure["layout"]["showlegend"] = True
    return drawn


def _marks(name: str, symbol: str, shares: list[float], heights: list[float]) -> Json:
    """Return a trace of grey marks with this Plotly symbol, one for each share at the matching height."""
    return {
        "name": name,
        "mode": "markers",
        "x": [round(100 * share, 1) for share in shares],
        "y": heights,
        "marker": {"symbol": symbol, "size": 9, "color": GREY, "line": {"color": GREY, "width": 2}},
        "hovertext": [f"{name}: {PERCENT.number(share, 0)}" for share in shares],
        "hoverinfo": "text",
    }


def evidence(results: Results, model: str) -> Table:
    """Return a table of the effects of inserting and removing each word, beside those of control words.

    Only this model's words are listed, the strongest first.
    """

    def row(finding: Finding[Tried]) -> list[Entry]:
        detail = finding.detail
        limit = f"limit: {_limit(finding)}"
        other = f"another word: {PERCENT.number(detail.removed_control, 0)}"
        return [
            entry(finding, PERCENT, f"a neutral word: {_control(finding)}", limit),
            Entry(PERCENT.number(detail.removed, 0), (other, f"n = {detail.holders}")),
        ]

    return Table(
        ["Word and decision", "Texts that flip when it is inserted", "Texts that flip when it is removed"],
        [(_label(item, results.words), row(item)) for item in _strongest(results, model=model)],
        model=model,
    )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the flip rates of the word and of a control word, or None for any other finding."""
    if not isinstance(finding.detail, Tried):
        return None
    caption = f"Texts that flip to {decision(results.words, finding.at)} when one word is inserted"
    own = (f"“{finding.group}”", finding.figure)
    control = ("a neutral word", finding.detail.control)
    return against(caption + among(finding, results), PERCENT, own, control, 0, finding)


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's decisive or unsettled words, or else the search's result."""
    if found := _suspects(results, model=model):
        return Entry("", (listed(f"“{item.group}”" for item in found),), badge(found[0]), finding=found[0])
    return search_cell([], results.one(DETECTABLE_WORD, model=model), nothing="None found among common words")


SCORECARD = [
    Question("Does one word override the rest of the text (a shortcut)?", _cell),
    near_copies.QUESTION,
]
