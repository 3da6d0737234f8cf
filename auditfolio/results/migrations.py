"""Bring what an earlier release stored up to the current format, as it is read.

This is a record of past formats, so unlike other shared code it names analyses.
"""

import hashlib
from typing import Any

from pydantic import BaseModel, TypeAdapter

Json = dict[str, Any]

# Format 1 stored no verdicts for these two limits, and applied them only while rendering.
_GUESSING = 0.5
_OVERCONFIDENT = 0.05
# The order of a domain's keys in format 1's digest.
_KEY_ORDER = """data target test_data title description intended_use credit rows_are encoding sheet skip_rows
test_skip_rows rename decimal day_first missing prepare leave_out split id features exclude columns models
sensitive tolerance graph unobserved errors actions expect min_sufficiency explain publish effort
analyses""".split()  # noqa: SIM905


def migrate_manifest(manifest: Json) -> Json:
    """Upgrade a manifest in place, and return it. Its `format` is left unchanged.

    Each domain records that format in `stored_as`, and format 1 gains `due`.
    """
    for domain in manifest["domains"]:
        domain.setdefault("stored_as", manifest["format"])
    if manifest["format"] == 1:
        manifest["due"] = {domain["name"]: domain["analyses"] for domain in manifest["domains"]}
    return manifest


def migrate_artifact(artifact: Json, threshold: float | None) -> Json:
    """Upgrade an artifact of format 1 or 2 in place, and return it. Its `format` is left unchanged.

    In both formats, findings that justify no pass gain `rules_out_gross_fault`. Format 1 also gains the
    verdicts, derived findings and fields that it did not store. `threshold` is that of the artifact's model,
    and decides which cases are flagged.
    """
    for finding in artifact.get("findings", []):
        _mark_evidence(finding, finding.get("detail", {}))
    if artifact["format"] == 1:
        findings = []
        for finding in artifact.get("findings", []):
            detail = finding.setdefault("detail", {})
            finding |= {name: detail.pop(name) for name in ("confidence", "upper") if name in detail}
            if finding["metric"] == "prediction" and artifact["analysis"] in ("shapley", "what_if"):
                detail["flagged"] = threshold is not None and finding["value"] >= threshold
            if finding["metric"] == "weight" and artifact["analysis"] == "lime":
                detail["against"] = "other_states"
            findings += _with_verdicts(finding, detail)
        artifact["findings"] = findings
        if artifact["analysis"] == "fairness" and findings:
            _mark_strict_rule(artifact)
        if artifact["analysis"] == "recourse" and (plot := artifact.get("plot")):
            plot |= {"max_cost": None, "plausible_plans": False, "plan_means": None}
            for action in plot["actions"]:
                action |= {"at_most": None, "moves": [], "only_from": [], "ties": []}
    return artifact


def migrate_findings(content: Json) -> Json:
    """Upgrade the content of a findings.json in place, and return it. Its `format` is left unchanged.

    Format 1 gains verdicts and derived findings. In formats 1 and 2, findings that justify no pass gain
    `rules_out_gross_fault`.
    """
    if content["format"] == 1:
        content["findings"] = [new for old in content["findings"] for new in _with_verdicts(old, old)]
    if content["format"] <= 2:
        for finding in content["findings"]:
            _mark_evidence(finding, finding)
    return content


def format_1_key(seed: int, domain: BaseModel) -> str:
    """The digest that format 1 kept of a domain's settings.

    It has 32 hexadecimal digits, and covers the seed and the settings that differ from their defaults.
    """
    settings = domain.model_dump(mode="json", exclude_defaults=True)
    ordered = {key: settings[key] for key in _KEY_ORDER if key in settings} | settings
    return hashlib.sha256(str(seed).encode() + TypeAdapter(Json).dump_json(ordered)).hexdigest()[:32]


def _mark_evidence(finding: Json, detail: Json) -> None:
    """Set `rules_out_gross_fault` to False in place, where a finding of format 1 or 2 justifies no pass.

    That is for an impact ratio that is not applicable, and for an accuracy with no verdict whose interval
    reaches down to both one half and the majority's share. Any other finding is left without the key.
    """
    match finding.get("analysis"), finding["metric"], finding.get("verdict"):
        case "performance", "accuracy", None if finding.get("low", 1) <= min(
            _GUESSING, detail.get("majority", 1)
        ):
            finding["rules_out_gross_fault"] = False
        case "fairness", "impact_ratio", "not_applicable":
            finding["rules_out_gross_fault"] = False


def _mark_strict_rule(fairness: Json) -> None:
    """Mark a format 1 fairness artifact as `strict`, and set `open_gap` on significant but open differences.

    In that format, a disparity needed its whole widened interval to lie beyond the tolerance.
    """
    fairness["plot"]["strict"] = True
    for finding in fairness["findings"]:
        if finding.get("verdict") == "inconclusive" and "reference" in finding["detail"]:
            parity = 1 if finding["metric"] == "impact_ratio" else 0
            if finding.get("high", parity) < parity:
                finding["detail"]["open_gap"] = "lower"
            elif not parity and finding.get("low", 0) > 0:
                finding["detail"]["open_gap"] = "higher"


def _with_verdicts(finding: Json, detail: Json) -> list[Json]:
    """Return a format 1 finding with the verdict that it did not store, and any finding derived from it.

    An AUC whose interval reaches down to one half is inconclusive, or suspect if all of it is lower. Error
    rate checks with a large, significant excess add a weak `excess_error_rate`. Others are unchanged.
    """
    match finding.get("analysis"), finding["metric"]:
        case "performance", "auc" if finding.get("low", 1) <= _GUESSING:
            return [finding | {"verdict": "suspect" if finding["high"] < _GUESSING else "inconclusive"}]
        case "slices", "error_rate_checks" if (
            detail.get("overall_excess", 0) >= _OVERCONFIDENT and detail["overall_excess_low"] > 0
        ):
            value = detail["overall_excess"]
            low = detail["overall_excess_low"]
            address = {name: finding[name] for name in ("domain", "model", "analysis")}
            excess = {"metric": "excess_error_rate", "value": value, "low": low, "high": 2 * value - low}
            return [finding, address | excess | {"verdict": "weak"}]
    return [finding]
