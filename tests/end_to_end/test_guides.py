"""The guides under examples/ run as written, and the figures that they quote are true of their data."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import yaml
from cohorts import HORIZON, breast_cancer
from lifelines import CoxPHFitter, KaplanMeierFitter
from markdown.extensions.toc import slugify
from PIL import Image
from sklearn.metrics import roc_auc_score

from support import Found, published

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples"
SOURCES = ("README.md", ".gitignore", "*.py", "study.yml", "fairer.yml", "*.ipynb")


class Guide:
    """A copy of a guide's folder, without anything that a reader's run has left there."""

    def __init__(self, name, folder):
        self.folder = folder
        for pattern in SOURCES:
            for file in (EXAMPLES / name).glob(pattern):
                shutil.copy(file, folder)
        self.sources = set(folder.iterdir())
        self.text = (folder / "README.md").read_text(encoding="utf-8")
        blocks = re.findall(r"```sh\n(.*?)```", self.text, re.DOTALL)
        self.blocks = [block for block in blocks if "pip install" not in block]

    def run(self, blocks):
        """Run each command of these blocks. It must succeed, unless its comment says otherwise."""
        environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        for line in "".join(blocks).replace("\\\n", "").splitlines():
            expected = int(line.partition("# exits with ")[2][:1] or 0)
            done = subprocess.run(
                line, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True
            )
            assert done.returncode == expected, line + done.stdout + done.stderr

    def assert_says(self, *phrases):
        prose = " ".join(self.text.split())
        assert [phrase for phrase in phrases if phrase not in prose] == []

    def assert_quotes_the_site(self):
        """Whatever the guide puts in quotation marks is on the home page or in its navigation."""
        home = (self.folder / "build/site/index.html").read_text(encoding="utf-8")
        quotations = re.findall("“(.*?)”", " ".join(self.text.split()))
        assert [words for words in quotations if words.rstrip(".") not in home] == []

    def assert_git_ignores_its_output(self):
        shutil.copy(ROOT / ".gitignore", self.folder.parents[1])
        subprocess.run(["git", "init", "--quiet"], cwd=self.folder.parents[1], check=True)
        command = ["git", "ls-files", "--others", "--exclude-standard"]
        listed = subprocess.check_output(command, cwd=self.folder, text=True).splitlines()
        assert {self.folder / name for name in listed} == self.sources


@pytest.fixture
def open_guide(tmp_path, monkeypatch):
    def opened(name):
        folder = tmp_path / "examples" / name
        folder.mkdir(parents=True)
        monkeypatch.chdir(folder)
        return Guide(name, folder)

    return opened


def gate_statuses(out="build"):
    gates = json.loads(Path(out, "site/findings.json").read_text(encoding="utf-8"))["gates"]
    return [gate["status"] for gate in gates]


def with_interval(finding, decimals=2):
    value, low, high = (f"{finding[key]:.{decimals}f}" for key in ("value", "low", "high"))
    return f"{value} ({low} to {high})"


def test_the_credit_guide_runs_as_written(open_guide):
    guide = open_guide("credit")
    guide.run(guide.blocks)
    found = published(guide.folder)
    assert {item["analysis"] for item in found.where("status", verdict="not_applicable")} == {
        "baselines",
        "robustness",
    }
    assert not found.where(verdict="failed")
    assert found.where("plan", model="production") and found.where(feature="afam", verdict="disparity")
    assert Path(".github/workflows/audit.yml").exists()

    table = pd.read_csv("hmda.csv")
    fairer = joblib.load("fairer.joblib")
    scores = joblib.load("model.joblib").predict_proba(table)[:, 1]
    denied_after = fairer.predict(table) == "yes"
    before = pd.Series(scores >= 0.2).groupby(table["afam"]).mean()
    after = pd.Series(denied_after).groupby(table["afam"]).mean()
    assert np.ptp(after) < np.ptp(before) - 0.05
    assert len(pd.read_csv("reasons.csv")) == denied_after.sum()

    auc = roc_auc_score(table["deny"], scores)
    fairer_scores = fairer.predict_proba(table)[:, 1]
    impact_ratio = (1 - before["yes"]) / (1 - before["no"])
    assert found.one("auc", analysis="performance")["value"] == pytest.approx(auc)
    assert found.one("impact_ratio", feature="afam", group="yes")["value"] == pytest.approx(impact_ratio)
    guide.assert_says(
        f"the other {len(table):,}",
        f"an approved one, is {auc:.2f}",
        f"denies {before['yes']:.1%} of African American applicants and {before['no']:.1%} of the others",
        f"best-treated group's, is {impact_ratio:.2f}",
        f"from {100 * np.ptp(before):.0f} to {100 * np.ptp(after):.0f} points",
        f"the AUC falls to {roc_auc_score(table['deny'], fairer_scores):.2f}",
    )
    # The alternative ignores the consumer credit grade, and is left with disparities in calibration alone.
    assert fairer.predict_proba(table.assign(chist=6))[:, 1] == pytest.approx(fairer_scores)
    remaining = Found(json.loads(Path("fairer/site/findings.json").read_text(encoding="utf-8"))["findings"])
    assert {item["metric"] for item in remaining.where(verdict="disparity")} == {"conditional_frequencies"}
    assert gate_statuses() == gate_statuses("fairer") == ["passed", "breached"]
    guide.assert_quotes_the_site()
    guide.assert_git_ignores_its_output()


def test_the_notebook_runs_and_is_saved_without_outputs(open_guide):
    guide = open_guide("credit")
    cells = json.loads(Path("audit.ipynb").read_text(encoding="utf-8"))["cells"]
    variables = {}
    for cell in cells:
        if cell["cell_type"] == "code":
            assert cell["outputs"] == [] and cell["execution_count"] is None
            exec("".join(cell["source"]), variables)
    table = variables["held_out"]
    approved = variables["model"].predict_proba(table)[:, 1] < 0.2
    rates = pd.Series(approved, table.index).groupby(table["afam"]).mean()
    impact_ratio = rates["yes"] / rates["no"]
    shown = variables["impact_ratios"].set_index("group").loc["yes"]
    assert shown["value"] == pytest.approx(impact_ratio) and shown["verdict"] == "disparity"
    assert f"applicants it is {impact_ratio:.2f}" in str(cells)
    assert variables["report"].site.exists()
    guide.assert_git_ignores_its_output()


def test_the_hiring_guide_runs_as_written(open_guide):
    guide = open_guide("hiring")
    guide.run(guide.blocks)
    found = published(guide.folder)
    table = pd.read_csv("applications.csv")
    names = {"afam": "African American", "cauc": "White"}
    for attribute in ("ethnicity", "gender"):
        rates = table["call"].eq("yes").groupby(table[attribute]).mean()
        for group, rate in rates.items():
            finding = found.one("impact_ratio", feature=attribute, group=group)
            assert finding["value"] == pytest.approx(rate / rates.max())
            verdict = finding.get("verdict", "reference group")
            guide.assert_says(
                f"| {names.get(group, group)} | {rate:.1%} | {rate / rates.max():.2f} | {verdict} |"
            )
    men = found.one("impact_ratio", feature="gender", group="male")
    guide.assert_says(f"sent {len(table):,}", f"interval of {men['low']:.2f} to {men['high']:.2f}")
    assert found.where("adjusted_difference", feature="ethnicity", verdict="disparity")
    assert found.where("proxy", feature="wanted", verdict="suspect")

    (quoted,) = re.findall(r"```yaml\n(.*?)```", guide.text, re.DOTALL)
    study = yaml.safe_load(Path("study.yml").read_text(encoding="utf-8"))
    assert yaml.safe_load(quoted)["gates"] == study["gates"]
    assert gate_statuses() == ["breached", "breached", "passed"]
    guide.assert_quotes_the_site()
    guide.assert_git_ignores_its_output()


def lifelines_risks(features):
    """Return the GBSG patients' five-year risks under lifelines' Cox model of the Rotterdam cohort."""
    rotterdam, gbsg = breast_cancer()
    for cohort in (rotterdam, gbsg):
        for name in ("nodes", "pgr", "er"):
            cohort[name] = np.log1p(cohort[name])
    model = CoxPHFitter().fit(rotterdam[[*features, "days", "event"]], "days", "event")
    return 1 - model.predict_survival_function(gbsg, [HORIZON]).iloc[0].to_numpy()


def test_the_clinical_guide_runs_as_written(open_guide):
    guide = open_guide("clinical")
    guide.run(guide.blocks)
    found = published(guide.folder)
    table = pd.read_csv("gbsg.csv")
    current = ["size", "grade", "nodes"]
    new = [*current, "age", "meno", "pgr", "er", "hormon"]
    assert table["current_risk"].to_numpy() == pytest.approx(lifelines_risks(current), abs=0.002)
    assert table["new_risk"].to_numpy() == pytest.approx(lifelines_risks(new), abs=0.002)

    had_event = table["event"].eq(1) & table["days"].le(HORIZON)
    is_known = had_event | table["days"].ge(HORIZON)
    censoring = KaplanMeierFitter().fit(table["days"], 1 - table["event"])
    weights = is_known / censoring.predict(table["days"].clip(upper=HORIZON) - 0.5).to_numpy()
    new_auc = roc_auc_score(had_event, table["new_risk"], sample_weight=weights)
    current_auc = roc_auc_score(had_event, table["current_risk"], sample_weight=weights)
    performance = found.where(analysis="performance", model="New")
    difference = found.one("auc_difference")
    assert performance.one("auc")["value"] == pytest.approx(new_auc, abs=0.001)
    assert difference["value"] == pytest.approx(new_auc - current_auc, abs=0.001)
    # The risks are too low.
    assert table["new_risk"].mean() < np.average(had_event, weights=weights)
    guide.assert_says(
        f"validated on {len(table)}",
        f"The {(~is_known).sum()} patients",
        f"| {with_interval(performance.one('auc'))} |",
        f"slope {with_interval(performance.one('calibration_slope'))}",
        f"intercept {with_interval(performance.one('calibration_intercept'))}",
        f"difference {with_interval(difference, decimals=3)}",
    )
    assert gate_statuses() == ["passed", "undecided", "passed"]
    report = Path("report.html").read_text(encoding="utf-8")
    assert "Statistician" in report and "confidential" in report.lower()
    guide.assert_quotes_the_site()
    guide.assert_git_ignores_its_output()


def read_scans():
    """Return the audited images, on a scale of 0 to 1, and whether each has a lesion."""
    files = sorted(Path("scans").glob("*/*.png"))
    images = np.stack([np.asarray(Image.open(file)) for file in files]) / 255
    return images, np.array([file.parent.name == "lesion" for file in files])


def lesion_scores(images):
    return joblib.load("model.joblib").predict_proba(images.reshape(len(images), -1))[:, 1]


def test_the_images_guide_runs_as_written(open_guide):
    guide = open_guide("images")
    *with_shortcut, without_shortcut = guide.blocks
    guide.run(with_shortcut)
    found = published(guide.folder)
    images, has_lesion = read_scans()
    assert gate_statuses() == ["passed", "breached"]
    assert roc_auc_score(has_lesion, lesion_scores(images)) > 0.99
    region = found.one("region", verdict="suspect")
    assert region["box"] == [2, 2, 5, 5]
    assert region["value"] == pytest.approx(2 / 3, abs=0.05) and region["surroundings"] < 0.02

    painted = images.copy()
    painted[:, 2:5, 2:5] = 0.4
    sensitivity = np.mean(lesion_scores(images[has_lesion]) >= 0.5)
    occluded = np.mean(lesion_scores(painted[has_lesion]) >= 0.5)
    cost = found.one("region_cost", measure="recall")
    assert cost["before"] == pytest.approx(sensitivity)
    assert [cost["after"], occluded] == pytest.approx([0.3, 0.3], abs=0.04)
    guide.assert_says(f"writes {len(images)} other scans", f"from {sensitivity:.0%} to about 30%")
    guide.assert_quotes_the_site()

    guide.run([without_shortcut])
    assert np.array_equal(read_scans()[0], images)
    assert gate_statuses() == ["passed", "passed"]
    auc = roc_auc_score(has_lesion, lesion_scores(images))
    assert published(guide.folder).one("auc", analysis="performance")["value"] == pytest.approx(auc, abs=1e-4)
    guide.assert_says(f"has fallen to {auc:.2f}")
    guide.assert_git_ignores_its_output()


@pytest.mark.parametrize("name", [".", "credit", "hiring", "clinical", "images"])
def test_the_links_of_a_guide_lead_to_files_and_headings(name):
    text = (EXAMPLES / name / "README.md").read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", text):
        target = (EXAMPLES / name / path).read_text(encoding="utf-8")
        headings = re.findall(r"^#+ (.*)", target, re.MULTILINE)
        assert not anchor or anchor in [slugify(heading, "-") for heading in headings], f"{path}#{anchor}"
