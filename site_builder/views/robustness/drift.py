"""Drift between the training rows and the held-out rows, in the columns and in the models' scores."""

from collections.abc import Iterator
from dataclasses import replace
from statistics import NormalDist

from auditfolio.findings import Finding
from auditfolio.results.artifacts import DomainCard, ModelCard
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, strength
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.text.numbers import CHANCE_AUC, DECIMAL, PERCENT, capitalised, listed
from auditfolio.site_builder.text.quantifiers import largest_first, spelt, subject
from auditfolio.site_builder.text.searches import reach, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.robustness import DRIFTED, ScoreShift, Shift

# The metrics that give the smallest detectable drift.
SIZES = "detectable_drift", "detectable_score_drift"
# More drifted columns than this are counted in a title, and named in the table.
NAMED = 2
# Users' pages embed the table of columns by this name.
COLUMNS_TABLE = "The columns that differ most"


def _output_noun(words: Words) -> str:
    """Return the noun for a model's output.

    Given the words of one class, it names that class's probability. Otherwise it is "prediction" in
    regression, and "score" in any other task.
    """
    if words.whole is not words:
        return words.quantity
    return "prediction" if words.is_amount else "score"


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on the drift of a column or a score, or on the power of the search for it.

    A drift gives its AUC, whatever the verdict, and then any shifted share or change in the mean score.
    """
    if finding.metric in SIZES:
        what = f"the {_output_noun(words)} of {words.model(finding.model)}" if finding.model else "a column"
        power = reach(finding, f"a shift of {_deviations(finding)} or more")
        return f"For drift in {what}, {power}."
    text = _separation(finding, words, DECIMAL.full(finding))
    return f"{text} The share {_shift(finding, words)}." if isinstance(finding.detail, Shift) else text


def _separation(finding: Finding, words: Words, auc: str) -> str:
    """Return how well a column or a score separates held-out rows from earlier ones, with the AUC given.

    A score's drift also says which way its mean moved, if that is known.
    """
    figure = f"with an AUC of {auc}, where 0.5 means no drift."
    if not isinstance(finding.detail, ScoreShift):
        return f"{words.quoted(finding.feature)} separates held-out rows from training rows {figure}"
    way = (
        f" It is {finding.detail.mean_is} on average in the held-out rows." if finding.detail.mean_is else ""
    )
    return (
        f"For {words.model(finding.model)}, the {_output_noun(words.whole.of_output(finding.output))} "
        f"separates held-out rows from earlier rows {figure}{way}"
    )


def _deviations(detectable: Finding | None) -> str:
    """Return a detectable AUC as the shift, in standard deviations, of a normal column with that AUC.

    It is empty if the AUC is unknown.
    """
    if detectable is None or detectable.value is None:
        return ""
    return f"{DECIMAL.number(2**0.5 * NormalDist().inv_cdf(detectable.value))} standard deviations"


def _share(finding: Finding[Shift], words: Words) -> str:
    """Return a phrase, to follow "the share", for the rows whose share shifted.

    For a feature, it names the feature's state, as in "whose age is over 40". For the outcome column, it
    names the class, the binary outcome or, in regression, the range of the target.
    """
    state = finding.detail.state
    if finding.feature != words.domain.outcome.column:
        return f"whose {words.label(finding.feature)} is {words.state(finding.feature, state)}"
    if words.is_multiclass:
        return f"of the class “{words.class_name(str(state.value))}”"
    if not words.is_amount:
        return f"whose outcome was {words.positive if state.above is not None else words.negative}"
    ends = ("", state.value), ("over ", state.above), ("up to ", state.up_to)
    span = ", ".join(word + words.value(None, end) for word, end in ends if end is not None)
    return f"with {words.target} {span}{words.output.unit}"


def _shift(finding: Finding[Shift], words: Words) -> str:
    """Return the words, to follow "the share", that say how it changed from training to held-out rows."""
    before, after = (PERCENT.number(share) for share in (finding.detail.before, finding.detail.after))
    return f"{_share(finding, words)} is {before} in training and {after} in the held-out rows"


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim if any columns have drifted, and one if any model's scores have.

    If neither has, one claim says that none was found, that the search is inconclusive, or that the columns
    could not be measured. Nothing is yielded if there was no search.
    """
    columns = largest_first(results.find("drift", verdict=DRIFTED.name))
    scores = largest_first(results.find("score_drift", verdict=DRIFTED.name))
    if columns:
        yield _columns_claim(results, columns)
    if scores:
        words = results.words
        outputs = "predictions" if words.is_amount else "scores"
        title = f"The {outputs} of {subject(words, scores)} have drifted."
        text = _separation(scores[0], words, DECIMAL.value(scores[0]))
        yield _problem(results, title, text, scores, scores_table(results))
    if not (columns or scores) and results.find("drift", *SIZES):
        yield _no_drift_claim(results)


def _problem(results: Results, title: str, text: str, findings: list[Finding], table: Table) -> Claim:
    """Return a claim of drift, weighted by its first finding. All such claims share one card and action."""
    return Claim(
        title,
        text,
        findings,
        {table.name: table},
        CAVEAT + strength(findings[:1], results, CHANCE_AUC),
        story="drift",
        action="Find out why the data changed, and consider retraining on recent rows.",
    )


def _columns_claim(results: Results, drifted: list[Finding]) -> Claim:
    """Return the claim that these columns have drifted. It quotes the first.

    The title names the columns or, if there are more than NAMED, only counts them. The text gives the share
    that shifted or, without one, the AUC.
    """
    words = results.words
    names = [words.quoted(finding.feature) for finding in drifted]
    which = listed(names) if len(names) <= NAMED else f"{capitalised(spelt(len(names)))} columns"
    title = f"{which} {'have' if names[1:] else 'has'} drifted since training."
    quoted = drifted[0]
    if isinstance(quoted.detail, Shift):
        text = f"The share of {words.rows} {_shift(quoted, words)} (data drift)."
    else:
        text = _separation(quoted, words, DECIMAL.value(quoted))
    return _problem(results, title, text, drifted, columns_table(results))


def _no_drift_claim(results: Results) -> Claim:
    """Return the claim for a search that found no drift.

    It says that the columns could not be measured if none has a finding, or that the search is inconclusive
    if it could miss a large shift. Otherwise it says that none was found or, after a random split, that the
    rows are alike, which says nothing about drift over time.
    """
    words = results.words
    detectable = weakest(results.find(*SIZES))
    findings = [detectable] if detectable and detectable.verdict else []
    if not results.find("drift"):
        return Claim("Drift in the columns could not be measured.", "There are too few rows.", findings)
    exhibits = {COLUMNS_TABLE: columns_table(results)}
    if findings:
        text = "None was found, but there are too few rows to rule out a large shift."
        return Claim("The search for data drift is inconclusive.", text, findings, exhibits)
    or_score = f" or {_output_noun(words)}" if results.find("score_drift") else ""
    if words.domain.split == "random":
        text = (
            f"No column{or_score} differs notably. That is expected, because the rows were split at random "
            "and not by date. So this test says nothing about drift over time."
        )
        return Claim("The held-out rows resemble the training rows.", text, exhibits=exhibits)
    text = f"No column{or_score} differs notably between the training and held-out rows."
    return Claim("No data drift was found.", text, exhibits=exhibits)


def scores_table(results: Results) -> Table:
    """Return a table of the drift in each model's scores, and of the smallest detectable shift.

    The drift is an AUC, and the detectable shift is in standard deviations. If that shift is unknown, its
    cell says that any size could be missed.
    """

    def show(finding: Finding) -> Entry:
        if finding.metric in SIZES:
            return Entry(_deviations(finding) or "any size could be missed", verdict=badge(finding))
        way = finding.detail.mean_is
        about = _output_noun(results.words.of_output(finding.output)) if finding.output else ""
        return entry(finding, DECIMAL, about, f"{way} in held-out rows" if way else "")

    labels = {
        "score_drift": "AUC, with 95% CI (near 0.5 means no difference)",
        "detectable_score_drift": "Smallest shift detectable with 80% power",
    }
    name = f"Drift in the {_output_noun(results.words)}"
    table = side_by_side(results, results.find(*labels), lambda item: labels[item.metric], show, name)
    return replace(table, name=name)


def columns_table(results: Results) -> Table:
    """Return a table of five columns, or of all that have drifted if they are more.

    Those that have drifted come first, and then the highest AUC.
    """
    words = results.words
    found = sorted(results.find("drift"), key=lambda item: (bool(item.verdict), size(item)), reverse=True)
    shown = found[: max(5, sum(finding.verdict == DRIFTED.name for finding in found))]

    def show(finding: Finding) -> Entry:
        shift = f"the share {_shift(finding, words)}" if isinstance(finding.detail, Shift) else ""
        return entry(finding, DECIMAL, shift)

    return Table(
        [
            COLUMNS_TABLE,
            "AUC for separating held-out from training rows, with 95% CI (near 0.5 means no difference)",
        ],
        [(words.label(item.feature), [show(item)]) for item in shown],
        name=COLUMNS_TABLE,
    )


def applies_to(domain: DomainCard, card: ModelCard) -> bool:
    """Whether drift since training can be asked about. Recorded decisions need earlier rows to compare."""
    return bool(domain.counts.train) or not card.is_recorded


def cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell for drift in the columns and in this model's scores.

    It shows the largest drift or, with none, the result of the weakest search. If nothing drifted after a
    random split, a note says that drift over time was not tested. Another says if the score was not tested,
    except for recorded decisions.
    """

    def own(*metrics: str, **fields: str) -> list[Finding]:
        return [item for item in results.find(*metrics, **fields) if item.model in (None, model)]

    drifted = largest_first(own("drift", "score_drift", verdict=DRIFTED.name))
    shown = search_cell(drifted, weakest(own(*SIZES)) or results.one("drift"), nothing="No drift found")
    if not drifted and results.words.domain.split == "random":
        shown = replace(shown, notes=(*shown.notes, "not tested over time"))
    if own("score_drift") or results.words.card(model).is_recorded:
        return shown
    return replace(shown, notes=(*shown.notes, "score not tested"))


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars for a shifted share, held out against training, or else for the AUC against no drift.

    It is None for a finding with neither a shifted share nor a value.
    """
    words = results.words
    detail = finding.detail
    if isinstance(detail, Shift):
        caption = f"Share {_share(finding, words)}"
        return against(caption, PERCENT, ("held out", detail.after), ("training", detail.before))
    if finding.value is None:
        return None
    own = words.label(finding.feature) if finding.feature else f"the {_output_noun(words)}", finding.value
    caption = f"AUC for separating held-out rows from earlier ones{among(finding, results)}"
    return against(caption, DECIMAL, own, ("no drift", CHANCE_AUC), DECIMAL.decimals(finding))
