"""The view of text shortcuts: single words that flip a decision whatever the rest of the text says."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.site_builder.charts import dots
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.scorecard import Question, search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CAVEAT, CONTEXT, UNSOUND, Headline, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.decisions import decision
from auditfolio.site_builder.text.numbers import PERCENT, counted, listed
from auditfolio.site_builder.text.searches import reach, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.spec import TOO_FEW
from auditfolio.specs.text_shortcuts import DECIDES, DETECTABLE_WORD, UNSETTLED, WORD, Searched, Tried

TOO_FEW_TEXTS = "There are too few texts with each decision, or too few shared words, to complete the search."


def describe(finding: Finding, words: Words) -> str:
    if finding.metric == DETECTABLE_WORD.name:
        return _coverage(finding, words)
    detail = finding.detail
    question = " Should one word decide so much?" if finding.verdict == DECIDES.name else ""
    return (
        f"For {words.model(finding.model)}, inserting “{finding.group}” turns {PERCENT.full(finding)} of "
        f"other texts to {decision(words, finding.at)}, and an ordinary word "
        f"{PERCENT.number(detail.control, 0)}. Removing it undoes that decision in "
        f"{PERCENT.number(detail.removed, 0)} of {detail.holders} texts that have it."
    ) + question


def _coverage(finding: Finding[Searched], words: Words) -> str:
    """Return sentences on how many words the search screened, and how small an effect it could find."""
    detail = finding.detail
    tried = f"{detail.tried:,} of the" if detail.tried < detail.shared else "the"
    found = reach(finding, f"one of these that turns {PERCENT.number(finding.value, 0)} of decisions")
    if detail.tried < detail.shared:
        found = "the search is inconclusive until effort.rows is raised"
    return (
        f"For {words.model(finding.model)}, {tried} {counted(detail.shared, 'word')} that {MIN_PEOPLE} or "
        f"more people share were screened, and {found}. It did not try {counted(detail.rare, 'rarer word')}."
    )


def _strongest(results: Results, **fields: object) -> list[Finding[Tried]]:
    """Return the tested words that match `fields`, from the highest flip rate down."""
    return sorted(results.find(WORD, **fields), key=size, reverse=True)


def _suspects(results: Results, **fields: object) -> list[Finding[Tried]]:
    """Return the words that decide alone or, if none does, the unsettled ones. The strongest comes first."""
    decisive = _strongest(results, verdict=DECIDES.name, **fields)
    return decisive or _strongest(results, verdict=UNSETTLED.name, **fields)


def _flip_phrase(finding: Finding[Tried], results: Results) -> str:
    """Return a predicate that says what share of texts flip when the word is inserted."""
    words = results.words
    whose = f" for {words.model(finding.model)}" if len(words.domain.models) > 1 else ""
    return f"turns {PERCENT.value(finding)} of other texts to {decision(words, finding.at)}{whose}"


def answer(results: Results) -> str:
    if suspects := _suspects(results):
        top = suspects[0]
        effect = f"Inserting “{top.group}” {_flip_phrase(top, results)}"
        if top.verdict == UNSETTLED.name:
            return f"{effect}. Whether it decides alone is unsettled."
        others = len({item.group for item in suspects}) - 1
        more = f", and {counted(others, 'more word')} can decide alone" if others else ""
        return f"{effect}{more}. Should one word decide so much?"
    if results.find(DETECTABLE_WORD, verdict=TOO_FEW.name):
        return TOO_FEW_TEXTS
    is_inconclusive = any(item.verdict for item in results.find(DETECTABLE_WORD))
    opening = (
        "The search is inconclusive" if is_inconclusive else "No common word was found to override the text"
    )
    top_word = ""
    if tried := _strongest(results):
        top_word = f" The strongest, “{tried[0].group}”, {_flip_phrase(tried[0], results)}."
    return f"{opening}; rare words were not tried.{top_word}"


def _label(finding: Finding, words: Words) -> str:
    """Return a word and the decision that it brings, as in "“refund” → complaint"."""
    return f"“{finding.group}” → {decision(words, finding.at).strip('“”')}"


def chart(results: Results) -> Chart | None:
    """Return a dot plot of the flip rates of the strongest words, or None if no word was tested."""
    if not (found := _strongest(results)):
        return None
    control = PERCENT.number(max(item.detail.control for item in found), 0)
    title = f"“{found[0].group}” {_flip_phrase(found[0], results)}; an ordinary word turns at most {control}"
    axis = "decisions turned by inserting it"
    drawn = dots(results, found, lambda item: _label(item, results.words), PERCENT, title, axis, most=16)
    assert drawn
    # The whole scale, so that a small share looks small.
    drawn.figure["layout"]["xaxis"]["range"] = [-2, 102]
    return drawn


def evidence(results: Results, model: str) -> Table:
    """Return a table of the effects of inserting and removing each word, beside those of control words."""

    def row(finding: Finding[Tried]) -> list[Entry]:
        detail = finding.detail
        control, other = (PERCENT.number(share, 0) for share in (detail.control, detail.removed_control))
        return [
            entry(
                finding, PERCENT, f"an ordinary word: {control}", f"limit: {PERCENT.number(detail.limit, 0)}"
            ),
            Entry(PERCENT.number(detail.removed, 0), (f"another word: {other}", f"n = {detail.holders}")),
        ]

    return Table(
        ["Word and decision", "Inserted: texts that turn to it", "Removed: texts that lose it"],
        [(_label(item, results.words), row(item)) for item in _strongest(results, model=model)],
    )


def headlines(results: Results) -> Iterator[Headline]:
    """Yield one headline for each model with a decisive word, and one for the strongest unsettled word.

    With neither, yield one about the search itself.
    """
    words = results.words
    decisive = _strongest(results, verdict=DECIDES.name)
    for top, *rest in grouped(decisive, lambda item: item.model).values():
        more = f" See also {listed(f'“{item.group}”' for item in rest)}." if rest else ""
        yield Headline(UNSOUND + strength([top], results), badge(top), describe(top, words) + more)
    if unsettled := _strongest(results, verdict=UNSETTLED.name):
        top = unsettled[0]
        yield Headline(
            CAVEAT, badge(top), f"{describe(top, words)} That does not settle whether it decides alone."
        )
    if not decisive and not unsettled:
        search = weakest(item for item in results.find(DETECTABLE_WORD) if item.verdict)
        yield Headline(
            CONTEXT,
            badge(search) if search else None,
            _coverage(search, words) if search else answer(results),
        )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for the flip rates of the word and of a control word, or None for any other finding."""
    if not isinstance(finding.detail, Tried):
        return None
    caption = f"Texts that turn to {decision(results.words, finding.at)} when one word is inserted"
    own = (f"“{finding.group}”", finding.figure)
    control = ("an ordinary word", finding.detail.control)
    return against(caption + among(finding, results), PERCENT, own, control, 0)


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell with the model's decisive or unsettled words, or the search's limits."""
    search = results.one(DETECTABLE_WORD, model=model)
    if found := _suspects(results, model=model):
        return Entry("", (listed(f"“{item.group}”" for item in found),), badge(found[0]))
    if search and 0 < search.detail.tried < search.detail.shared:
        return Entry("", (f"only the commonest {search.detail.tried:,} words were tried",), badge(search))
    cell = search_cell(
        [], search, f"{PERCENT.number(search.value, 0)} turned" if search and search.value else ""
    )
    return replace(cell, notes=(*cell.notes, "rare words not tried"))


SCORECARD = [Question("Does one word override the rest of the text?", _cell)]
