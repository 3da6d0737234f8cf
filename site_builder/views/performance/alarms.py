"""The two findings that undermine all others: nearly constant decisions, and train-test contamination."""

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge, is_problem
from auditfolio.site_builder.components.tables import Entry
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.deciding import deciding
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, WHY_WITHHELD
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.performance import Basis, LeadBasis, Rivals

METRICS = ("one_decision", "auc_lead")
# The sentence for each kind of evidence on whether a model was fitted on the audited rows.
BASES: dict[Basis, str] = {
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
    return (
        _describe_auc_lead(finding, words)
        if finding.metric == "auc_lead"
        else _describe_constant(finding, words)
    )


def _describe_constant(finding: Finding, words: Words) -> str:
    """Return a sentence about a model that gives almost every row the same decision."""
    model = words.model(finding.model)
    if finding.output and not finding.withheld:
        return (
            f"{model} predicts {words.positive} for {PERCENT.number(finding.value)} of {words.rows}, so it "
            "almost never tells those cases from the others."
        )
    if finding.withheld or words.is_multiclass:
        return f"{model} gives nearly all {words.rows} one decision, so no fairness test can pass."
    decision = words.positive if finding.figure > 0.5 else words.negative
    return (
        f"{model} {deciding(words).does} {decision} for "
        f"{PERCENT.number(max(finding.figure, 1 - finding.figure))} of {words.rows}, so its decisions say "
        "almost nothing and no fairness test can pass; check its "
        f"{'threshold' if words.card(finding.model).has_scores else 'column'}."
    )


def _describe_auc_lead(finding: Finding, words: Words) -> str:
    """Return sentences on the model's lead in AUC over cross-validation, and what that suggests."""
    model = words.model(finding.model)
    if finding.withheld:
        figures = f"The lead of {model} over cross-validation on these rows is {WHY_WITHHELD}."
    elif not isinstance(finding.detail, Rivals):
        figures = f"The lead of {model} over cross-validation could not be measured."
    else:
        own, rival = (
            DECIMAL.number(auc, 2) for auc in (finding.detail.auc, finding.detail.cross_validated_auc)
        )
        scope = f" for {words.of_output(finding.group).positive}" if finding.group else ""
        if words.is_amount:
            scope += " for amounts above the median"
        figures = (
            f"{model} has an AUC of {own}{scope}, where cross-validation on the same rows reaches {rival}."
        )
    if isinstance(finding.detail, LeadBasis) and finding.detail.basis:
        figures += f" {BASES[finding.detail.basis]}"
    if finding.verdict == "inconclusive":
        return f"The audit cannot tell whether {model} was fitted on the rows that judge it. {figures}"
    if finding.verdict != "suspect":
        return figures
    return (
        f"{model} is too good to be believed: it was probably fitted on the rows that judge it, which "
        f"would flatter every figure here. {figures} Audit it on rows that it never saw."
    )


def in_brief(results: Results) -> list[str]:
    """Return one sentence for each alarm that was raised, naming its models."""
    words = results.words
    constant = [finding.model for finding in raised(results, "one_decision")]
    contaminated = [finding.model for finding in raised(results, "auc_lead")]
    sentences = []
    if constant:
        sentences.append(
            f"Nearly all {words.rows} get one decision from {words.models(constant)}, so no fairness test "
            "can pass."
        )
    if contaminated:
        sentences.append(
            f"These rows were probably used to fit {words.models(contaminated)}, which flatters every figure."
        )
    if doubted := [finding.model for finding in undecided_leads(results)]:
        sentences.append(
            f"The audit cannot tell whether these rows were used to fit {words.models(doubted)}."
        )
    return sentences


def raised(results: Results, *metrics: str, **fields: object) -> list[Finding]:
    """Return the alarms that were raised: the matching findings that are problems."""
    return list(filter(is_problem, results.find(*metrics, **fields)))


def undecided_leads(results: Results, **fields: object) -> list[Finding]:
    """Return the findings of models that may or may not have been fitted on the audited rows."""
    return results.find("auc_lead", verdict="inconclusive", **fields)


def flattered(results: Results, model: str, cell: Entry) -> Entry:
    """Return `cell`, with a warning in place of its notes if the model may have been fitted on these rows."""
    if leads := raised(results, "auc_lead", model=model):
        return Entry(cell.text, ("probably fitted on these rows",), badge(leads[0]))
    if leads := undecided_leads(results, model=model):
        return Entry(cell.text, ("may have been fitted on these rows",), badge(leads[0]))
    return cell
