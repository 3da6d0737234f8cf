"""Each analysis's figures in words.

A module here defines `describe(finding, words)`, one finding as a sentence, and `answer(results)`, what all
models' findings come to. An analysis without a module gives its findings their `text` itself.
"""

import importlib
from importlib.util import find_spec
from types import ModuleType

from auditfolio.findings import Finding
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.words import Words


def module(analysis: str) -> ModuleType | None:
    name = f"{__name__}.{analysis}"
    return importlib.import_module(name) if find_spec(name) else None


def describe(finding: Finding, words: Words, wording: ModuleType | None) -> str | None:
    return finding.text or (wording.describe(finding, words) if wording else None)


def answer(results: Results) -> str:
    if not results.has_findings:
        return " ".join(dict.fromkeys(reason for _, reason in results.gaps))
    if wording := module(results.analysis):
        return str(wording.answer(results)) + results.left_out
    findings = [finding for artifact in results.artifacts.values() for finding in artifact.findings]
    return next((finding.text for finding in findings if finding.text), "")
