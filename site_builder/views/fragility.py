"""The claim that slight noise flips many decisions, which tables and images share."""

from collections.abc import Callable, Mapping

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.weights import CAVEAT, strength
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.model_names import named_after
from auditfolio.site_builder.text.numbers import PERCENT, capitalised
from auditfolio.site_builder.text.quantifiers import largest_first, other_models, subject
from auditfolio.specs.analyses.robustness import FRAGILE


def fragility_claim(
    results: Results, metric: str, change: Callable[[Finding], str], exhibits: Mapping[str, Evidence | None]
) -> Claim | None:
    """Return the claim that models are fragile by this metric's flip rates, or None if none is.

    It quotes the highest flip rate, and gives other models' rates only if they are for the same perturbation.
    `change` names a finding's perturbation, as in "noise of 2 in 255". The exhibits must show each fragile
    model's highest flip rate.
    """
    by_model = grouped(results.find(metric, verdict=FRAGILE.name), lambda finding: finding.model)
    fragile = largest_first(max(findings, key=size) for findings in by_model.values())
    if not fragile:
        return None
    words = results.words
    worst = fragile[0]
    alike = [finding for finding in fragile if change(finding) == change(worst)]
    of_model = named_after("of", words, worst.model)
    text = (
        f"{capitalised(change(worst))} flips {PERCENT.value(worst)} of the decisions{of_model}. "
        f"{other_models(words, PERCENT, alike)}"
    )
    return Claim(
        subject(words, fragile).does("change many decisions under slight noise"),
        text.strip(),
        fragile,
        exhibits,
        CAVEAT + strength(fragile, results),
        action="Check how precisely the inputs are measured, and review the decisions near the threshold.",
    )
