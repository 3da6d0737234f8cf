"""Hold a built bundled study to its promises: every result is there, and the control shows nothing."""

import json
import sys
from pathlib import Path

from auditfolio.study_file import load_study

out = Path(sys.argv[1])
findings = json.loads((out / "site" / "findings.json").read_text(encoding="utf-8"))["findings"]
results = {
    (finding["domain"], finding["model"], finding["analysis"]) for finding in findings if finding["model"]
}
control = [finding for finding in findings if finding.get("feature") == "random_gender"]

# Only the control has no disparity, and so no alternatives.
unfinished = {
    (item["domain"], item["analysis"], item["verdict"]) for item in findings if item["metric"] == "status"
}
assert unfinished == {("housing", "alternatives", "not_applicable")}, unfinished
due = {
    (name, model, analysis)
    for name, domain in load_study("demo").domains.items()
    for analysis, models in domain.due.items()
    for model in filter(None, models)
}
assert results == due and len(due) > 200, results ^ due
assert all(finding["text"] for finding in findings)
assert control and not [finding for finding in control if finding.get("verdict") == "disparity"]
assert len(list((out / "plots").rglob("*.html"))) > 100
print(f"The study has all {len(results)} results")
