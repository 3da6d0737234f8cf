"""Hold a built bundled study to its promises: every result is there, and the control shows nothing."""

import json
import sys
from pathlib import Path

from auditfolio.specs.registry import ANALYSES

out = Path(sys.argv[1])
findings = json.loads((out / "site" / "findings.json").read_text(encoding="utf-8"))["findings"]
results = {
    (finding["domain"], finding["model"], finding["analysis"]) for finding in findings if finding["model"]
}
control = [finding for finding in findings if finding.get("feature") == "random_gender"]

assert not [finding for finding in findings if finding["metric"] == "status"]
DOMAINS, MODELS = 3, 4
usual = [spec for spec in ANALYSES.values() if not spec.only_with]
assert len(results) == DOMAINS * sum(1 if spec.only_model else MODELS for spec in usual), len(results)
assert all(finding["text"] for finding in findings)
assert control and not [finding for finding in control if finding.get("verdict") == "disparity"]
assert len(list((out / "plots").rglob("*.html"))) > 100
print(f"The study has all {len(results)} results")
