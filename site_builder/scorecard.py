"""Models by questions. What is inconclusive, or was not tested, never looks like a pass."""

from collections.abc import Callable

from auditfolio.artifacts import DomainCard
from auditfolio.findings import Finding
from auditfolio.site_builder.numbers import DECIMAL, PERCENT, WITHHELD, is_withheld
from auditfolio.site_builder.results import Results, size
from auditfolio.site_builder.sentences import fairness, slices
from auditfolio.site_builder.sentences.robustness import HEADLINE_BUDGET
from auditfolio.site_builder.tables import NOT_TESTED, Entry, Table


def _ranks(results: Results, model: str) -> Entry:
    auc = results.find("auc", model=model)[0]
    if is_withheld(auc):
        return Entry(WITHHELD)
    verdict = None if (auc.low or 0) > 0.5 else "suspect" if (auc.high or 1) < 0.5 else "inconclusive"
    if results.find("auc_lead", model=model, verdict="suspect"):
        return Entry(DECIMAL.value(auc), ("probably fitted on these rows",), "suspect")
    return Entry(DECIMAL.value(auc), (DECIMAL.interval(auc),), verdict)


def _beats_readable(results: Results, model: str) -> Entry:
    best = max(results.find("auc"), key=size, default=None)
    gain = best and results.one("auc_gain", model=model, group=best.group)
    return Entry("", (f"AUC gain {DECIMAL.value(gain)}",), gain.verdict) if gain else NOT_TESTED


def _leaks(results: Results, _: str) -> Entry:
    return _search(results.find("leak"), "suspect", results.one("leak_checks"))


def _weak_slices(results: Results, model: str) -> Entry:
    if model in [finding.model for finding in slices.overconfident(results)]:
        return Entry("", ("over all rows",), "weak")
    return _search(
        results.find("error_rate", model=model), "weak", results.one("error_rate_checks", model=model)
    )


def _search(found: list[Finding], alarm: str, ran: Finding | None) -> Entry:
    if found:
        return Entry("", (f"found: {len(found)}",), alarm)
    return Entry("", verdict=ran.verdict or "none_found") if ran else NOT_TESTED


def _expectations(results: Results, model: str) -> Entry:
    verdicts = [finding.verdict for finding in results.find("expectation", model=model)]
    verdict = next(
        (word for word in ("contradicted", "inconclusive", "consistent") if word in verdicts), None
    )
    return Entry("", (f"{verdicts.count(verdict)} of {len(verdicts)}",), verdict) if verdict else NOT_TESTED


def _share(metric: str, **fields: object) -> Callable[[Results, str], Entry]:
    def cell(results: Results, model: str) -> Entry:
        finding = results.one(metric, model=model, **fields)
        if finding and finding.value is not None and finding.detail.get("exhaustive") is False:
            return Entry(f"at least {PERCENT.value(finding)}", ("the search was cut short",), finding.verdict)
        return (
            Entry(PERCENT.value(finding), (PERCENT.interval(finding),), finding.verdict)
            if finding
            else NOT_TESTED
        )

    return cell


QUESTIONS: dict[str, tuple[str, Callable[[Results, str], Entry]]] = {
    "performance": ("How well does it rank cases? (AUC)", _ranks),
    "baselines": ("Does it beat a readable model?", _beats_readable),
    "fairness": (
        "Does it treat groups differently?",
        lambda results, model: fairness.gravest(results, model=model),
    ),
    "shortcuts": ("Does the table leak the outcome?", _leaks),
    "slices": ("Does it fail somewhere unawares?", _weak_slices),
    "ale": ("Does it move as the study expects?", _expectations),
    "robustness": ("How many decisions does slight noise flip?", _share("noise_flips", at=HEADLINE_BUDGET)),
    "recourse": ("How many of the refused have a plan?", _share("coverage", group=None)),
}


def scorecard(domain: DomainCard, analyses: dict[str, Results]) -> Table:
    def cell(analysis: str, model: str) -> Entry:
        # Leaks are a matter of the table, whatever the model.
        owner = None if analysis == "shortcuts" else model
        artifact = analyses[analysis].artifacts.get(owner) if analysis in analyses else None
        if artifact is None or artifact.status != "ok":
            return Entry("", verdict="failed") if artifact and artifact.status == "failed" else NOT_TESTED
        return QUESTIONS[analysis][1](analyses[analysis], model)

    rows = [
        (question, [cell(analysis, card.name) for card in domain.models])
        for analysis, (question, _) in QUESTIONS.items()
    ]
    links = {
        question: analysis
        for analysis, (question, _) in QUESTIONS.items()
        if analysis in analyses and analyses[analysis].has_page
    }
    return Table(["Question", *(card.label for card in domain.models)], rows, links)
