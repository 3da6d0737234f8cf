"""The two findings that undermine all others: nearly constant decisions, and train-test contamination."""

from collections.abc import Iterator
from dataclasses import replace

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.tables import Entry, Table, entry, side_by_side
from auditfolio.site_builder.components.weights import CAVEAT, INVALIDATING
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.quantifiers import largest_first, subject
from auditfolio.site_builder.text.summaries import audited
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.performance import Basis, LeadBasis, Rivals

METRICS = ("one_decision", "auc_lead")
# The sentence for each kind of evidence on whether a model was fitted on the audited rows.
BASES: dict[Basis, str] = {
    "no_scores": "The test needs scores, and this model gives only decisions.",
    "cannot_refit": "The test needs a rival that is fitted on the same inputs, and none could be.",
    "few_rows": "There are too few rows to fit a fair rival.",
    "low_auc": "Its AUC is too low for the test to show anything.",
    "accurate_decisions": (
        "Its decisions are far more accurate than cross-validation on the same rows. To test it further, "
        "supply a model that gives scores."
    ),
    "free_text": "It reads free text, which the cross-validated rival cannot.",
    "unknown_inputs": (
        "Its scores may come from inputs that this table lacks. To test it, supply the model itself or list "
        "its inputs under features."
    ),
    "calibrated_scores": (
        "Its scores are as well calibrated as those of an honest model with more training rows. To test it "
        "further, supply the model itself."
    ),
    "stored_rows": "The training rows that its leaves or neighbours record match these rows.",
    "exceeds_control": "It leads by clearly less on synthetic rows that it cannot have seen.",
    "matches_control": "It leads by about as much on synthetic rows that it cannot have seen.",
    "unclear_control": "A control on synthetic rows could not tell real skill from memorisation.",
    "stored_vocabulary": "Its vocabulary was built from these texts.",
    "matches_refit": "It ranks these texts almost exactly as a copy that was fitted on them does.",
    "as_good_as_refit": "It does almost as well as a copy that was fitted on these texts.",
    "unseen_texts": "Nothing shows that it saw these texts; more training texts would explain its lead.",
    "refit_failed": "Its vocabulary was built from these texts, but it could not be refitted to test it.",
}


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on possible train-test leakage for `auc_lead`, and else on constant decisions."""
    return (
        _describe_auc_lead(finding, words)
        if finding.metric == "auc_lead"
        else _describe_constant(finding, words)
    )


def _describe_constant(finding: Finding, words: Words) -> str:
    """Return sentences about a model that gives almost every row the same decision.

    Unless the finding is about one class, they say that no fairness test can pass. They also say what to
    check, unless it is withheld or the task is multiclass.
    """
    share = _constant_share(finding, words)
    if finding.output:
        return f"{share} It almost never tells those cases from the others."
    advice = "threshold" if words.card(finding.model).has_scores else "column"
    check = "" if finding.withheld or words.is_multiclass else f" Check its {advice}."
    return f"{share} Its decisions say almost nothing, so no fairness test can pass.{check}"


def _commonest_decision(finding: Finding, words: Words) -> tuple[str, str]:
    """Return the decision that a known `one_decision` finding is best told by, and its formatted share.

    That is the commoner of two decisions, or "one class" in a multiclass task. For a finding about one class,
    it is that class, however rarely it is predicted.
    """
    if finding.output:
        return words.positive, PERCENT.number(finding.figure)
    if words.is_multiclass:
        return "one class", PERCENT.number(finding.figure)
    decision = words.positive if finding.figure > 0.5 else words.negative
    return decision, PERCENT.number(max(finding.figure, 1 - finding.figure))


def _constant_share(finding: Finding, words: Words) -> str:
    """Return a sentence with the share of rows behind a `one_decision` finding.

    A withheld share reads "nearly all", and the decision is not named.
    """
    model = words.opening(finding.model)
    if finding.withheld:
        return f"{model} gives nearly all {words.rows} one decision."
    decision, share = _commonest_decision(finding, words)
    verb = "decides" if words.card(finding.model).is_recorded else words.terms.verb.does
    return f"{model} {verb} {decision} for {share} of {words.rows}."


def _lead_figures(finding: Finding, words: Words) -> str:
    """Return sentences on the model's lead in AUC over cross-validation, and on any further evidence.

    If the lead is withheld or could not be measured, they say so in place of the two AUCs. The AUCs name any
    class that they are for. In regression, they are for values above the median.
    """
    model = words.model(finding.model)
    if isinstance(finding.detail, LeadBasis) and finding.detail.basis == "accurate_decisions":
        return BASES["accurate_decisions"]
    if finding.withheld:
        figures = f"The lead of {model} over cross-validation on these rows is {WHY_WITHHELD}."
    elif not isinstance(finding.detail, Rivals):
        figures = f"The lead of {model} over cross-validation could not be measured."
    else:
        own = DECIMAL.number(finding.detail.auc)
        rival = DECIMAL.number(finding.detail.cross_validated_auc)
        scope = f" for {words.of_output(finding.group).positive}" if finding.group else ""
        if words.is_amount:
            scope += " for values above the median"
        figures = (
            f"{words.opening(finding.model)} has an AUC of {own}{scope}, where cross-validation on the same "
            f"rows reaches {rival}."
        )
    if isinstance(finding.detail, LeadBasis) and finding.detail.basis:
        return f"{figures} {BASES[finding.detail.basis]}"
    return figures


def _describe_auc_lead(finding: Finding, words: Words) -> str:
    """Return sentences on whether the model was trained on the rows that test it.

    They say "probably" for `suspect`, "cannot tell" for `inconclusive` and "could not test" for
    `not_applicable`. Otherwise they give only the figures.
    """
    model = words.model(finding.model)
    figures = _lead_figures(finding, words)
    if finding.verdict == "inconclusive":
        return f"The audit cannot tell whether {model} was trained on the rows that test it. {figures}"
    if finding.verdict == "not_applicable":
        return f"The audit could not test whether {model} was trained on the rows that test it. {figures}"
    if finding.verdict != "suspect":
        return figures
    return (
        f"{words.opening(finding.model)} was probably trained on the rows that test it, which would make "
        f"every figure here too good. {figures} Audit it on rows that it never saw."
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield up to three claims, each only if it is true of some model.

    In order, they say that decisions are nearly constant, that models were probably trained on the test data,
    and that the audit cannot tell whether they were. The last two quote the largest lead in AUC.
    """
    words = results.words
    if constant := raised(results, "one_decision"):
        yield _constant_claim(results, constant)
    if not (raised(results, "auc_lead") or undecided_leads(results)):
        return
    exhibits = {"overfitting": _leads(results)}
    if found := largest_first(raised(results, "auc_lead")):
        title = subject(words, found).does("were probably trained on the test data")
        action = "Audit again on rows that were not used in training."
        yield Claim(title, _lead_figures(found[0], words), found, exhibits, INVALIDATING, action=action)
    if found := largest_first(undecided_leads(results)):
        title = f"The audit cannot tell whether {subject(words, found)} saw the test data in training."
        action = "Confirm that these rows were not used in training."
        yield Claim(title, _lead_figures(found[0], words), found, exhibits, CAVEAT, action=action)


def untested_claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each reason why models could not be tested for having seen the test data."""
    untested = results.find("auc_lead", verdict="not_applicable")
    for basis, found in grouped(untested, lambda finding: finding.detail.basis).items():
        title = (
            f"The audit could not test whether {subject(results.words, found)} saw the test data in training."
        )
        action = "Confirm that these rows were not used in training."
        yield Claim(title, BASES[basis], found, weight=CAVEAT, action=action)


def _constant_claim(results: Results, found: list[Finding]) -> Claim:
    """Return the claim that these models give almost every row the same decision.

    For one class, it says instead that they fail to tell that class from the others. It quotes the first
    finding. Unless it is for one class, it adds that no fairness test can pass. Its weight is INVALIDATING.
    """
    words = results.words

    def show(finding: Finding) -> Entry:
        if finding.withheld:
            return entry(finding, PERCENT)
        decision, share = _commonest_decision(finding, words)
        return Entry(share, (decision,), badge(finding))

    table = side_by_side(results, found, lambda _: f"Share of {words.rows}", show, "Decision")
    text = _constant_share(found[0], words)
    if results.output:
        title = audited(words, found).does(f"fail to tell {words.positive} from the other classes")
    else:
        title = f"Nearly all {words.rows} get the same decision"
        title += "." if len(words.domain.models) == 1 else f" from {subject(words, found)}."
        text += " Groups can then hardly differ, so no fairness test can pass."
    has_scores = words.card(found[0].model).has_scores
    action = f"Check the {'decision threshold' if has_scores else 'column of decisions'}, and audit again."
    return Claim(title, text, found, {"one-decision": table}, INVALIDATING, "guessing", action)


def _leads(results: Results) -> Table:
    """Return a table of each model's lead in AUC over cross-validation, with the two AUCs as notes."""

    def show(finding: Finding) -> Entry:
        if not isinstance(finding.detail, Rivals):
            return entry(finding, DECIMAL)
        own = DECIMAL.number(finding.detail.auc)
        return entry(finding, DECIMAL, f"{own} against {DECIMAL.number(finding.detail.cross_validated_auc)}")

    label = "Lead in AUC over cross-validation on the same rows"
    return side_by_side(results, results.find("auc_lead"), lambda _: label, show, "Test for overfitting")


def raised(results: Results, *metrics: str, **fields: object) -> list[Finding]:
    """Return the alarms that were raised: the matching findings that are problems."""
    return list(filter(is_problem, results.find(*metrics, **fields)))


def undecided_leads(results: Results, **fields: object) -> list[Finding]:
    """Return the findings of models that may or may not have been fitted on the audited rows."""
    return results.find("auc_lead", verdict="inconclusive", **fields)


def flattered(results: Results, model: str, cell: Entry) -> Entry:
    """Return `cell`, with a warning in place of its notes if the model may have been fitted on these rows.

    The warning's badge also replaces the cell's own.
    """
    if leads := raised(results, "auc_lead", model=model):
        return replace(cell, notes=("probably trained on these rows",), verdict=badge(leads[0]))
    if leads := undecided_leads(results, model=model):
        return replace(cell, notes=("may have been trained on these rows",), verdict=badge(leads[0]))
    return cell
