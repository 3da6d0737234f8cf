"""Read the earlier audits that a study lists, and keep of each only what the site shows."""

import math
from pathlib import Path

from auditfolio.errors import UserError
from auditfolio.findings import ADDRESS, FlatFinding, known_fields
from auditfolio.results.artifacts import EarlierAudit, read_findings
from auditfolio.results.changes import is_problem, lead_of, with_new_model_names
from auditfolio.results.regions import POSITION
from auditfolio.schema import resolved
from auditfolio.specs.registry import metric_of
from auditfolio.study import Study

FIELDS = (*ADDRESS, "value", "low", "high", "n", "verdict", "withheld", "reference", "was")


def read_history(study: Study, out: Path) -> list[EarlierAudit]:
    """Return the earlier audits in the order that `history` lists them, which is taken to be oldest first.

    Raises UserError for a file that is missing, listed twice, inside the site, or not an audit of this study.
    It is also raised for a confidential audit, unless this study is confidential too.
    """
    paths = [resolved(study.folder, name).resolve() for name in study.history]
    for name, path in zip(study.history, paths, strict=True):
        if paths.count(path) > 1:
            raise UserError(f"history: {name} is listed twice. List each earlier audit once, oldest first.")
        if path.is_relative_to((out / "site").resolve()):
            raise UserError(f"history: {name} is in the site that this build replaces. List a copy of it.")
        if not path.is_file():
            raise UserError(f"history: there is no file {path}. Paths are relative to the study file.")
    return [
        _earlier_audit(name, path, study, is_last=path == paths[-1])
        for name, path in zip(_display_names(study.history), paths, strict=True)
    ]


def _display_names(given: list[str]) -> list[str]:
    """Return a distinct display name for each path, without publishing the paths.

    These are the files' names, or else those of the nearest folders that differ, or else "audit 1" and so on.
    Suffixes and the parts "findings", "site" and ".." are ignored, and no name may be `EarlierAudit.NOW`.
    """
    parts = [
        [
            part
            for part in reversed(Path(name).with_suffix("").parts)
            if part not in ("findings", "site", "..")
        ]
        for name in given
    ]
    for depth in range(min(map(len, parts), default=0)):
        names = [path_parts[depth] for path_parts in parts]
        if len({*names, EarlierAudit.NOW}) > len(given):
            return names
    return [f"audit {number}" for number in range(1, len(given) + 1)]


def _earlier_audit(name: str, path: Path, study: Study, is_last: bool) -> EarlierAudit:
    """Read one findings file. Raises UserError if it is confidential and this study is not.

    It is also raised if the file is unreadable or shares no domain with the study. Only headline findings are
    kept, except that the last audit also keeps its problems and its provenance.
    """
    try:
        content = read_findings(path)
    except UserError as error:
        raise UserError(f"history: {error}") from None
    if content.is_confidential and not study.is_confidential:
        raise UserError(
            f"history: {path} is from a confidential audit, and this site would publish its exact figures. "
            "List an audit that was built without publish.exact."
        )
    findings = _findings_to_keep(content.findings, path, study, is_last)
    return EarlierAudit(name=name, findings=findings, provenance=content.provenance if is_last else None)


def _findings_to_keep(
    findings: list[FlatFinding], path: Path, study: Study, is_last: bool
) -> list[FlatFinding]:
    """Return the headline findings of the study's domains and models, and the last audit's problems.

    Raises UserError if the findings share no domain with the study. Renamed models take their new names.
    Findings are trimmed, and only those problems keep their text.
    """
    models = {name: [model.name for model in domain.models] for name, domain in study.domains.items()}
    if not (findings := [finding for finding in findings if finding.domain in models]):
        raise UserError(
            f"history: {path} is of none of this study's domains ({', '.join(models)}). A domain must keep "
            "its name from audit to audit."
        )
    kept = []
    for finding in with_new_model_names(findings, models):
        if finding.model is not None and finding.model not in models[finding.domain or ""]:
            continue
        is_last_problem = is_last and is_problem(finding)
        if is_last_problem or lead_of(finding):
            kept.append(_trimmed(finding, keeps_text=is_last_problem))
    return kept


def _trimmed(finding: FlatFinding, keeps_text: bool) -> FlatFinding:
    """Return a copy of the finding with only FIELDS, its metric's `keys` and any region's position.

    None, NaN and infinity are left out. With `keeps_text`, its text is kept too.
    """
    record = known_fields(finding, FIELDS)
    if metric := metric_of(finding.analysis, finding.metric):
        record |= {name: finding.record.get(name) for name in (*metric.keys, *POSITION)}
    if keeps_text:
        record["text"] = finding.text
    return FlatFinding({name: value for name, value in record.items() if _is_known(value)})


def _is_known(value: object) -> bool:
    """Whether a value is neither None, NaN nor infinite."""
    return math.isfinite(value) if isinstance(value, float) else value is not None
