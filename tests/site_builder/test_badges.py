"""The pages and findings.json give the same verdicts."""

import html
import re
from collections import defaultdict

import numpy as np
import pytest

from auditfolio.site_builder.output.render import draft_site
from auditfolio.specs.registry import verdict_of
from support import LOAN_QUESTIONS, Found, command, loan_risk, loans, supplied, write_study

pytestmark = pytest.mark.xdist_group("built")
OWNER = ("domain", "model", "analysis", "metric")


@pytest.fixture(scope="module")
def draft(tmp_path_factory):
    """A leak, a proxy, drift, and models that are unfair, backwards, overconfident, undecided and broken."""

    def fragile(frame):
        if len(frame) > 3000:
            raise ValueError("too many rows")
        return loan_risk(frame)

    folder = tmp_path_factory.mktemp("problems")
    table = loans(3000).assign(
        fee=lambda t: t.y * 50 + t.age % 7, shoe=lambda t: (t.sex == "M") * 5 + t.age % 3
    )
    table = table.assign(age=lambda t: np.where(t.index >= 2000, t.age + 25, t.age))
    table[2000:].to_csv(folder / "later.csv", index=False)
    formulas = {
        "unfair": lambda frame: 0.5 * loan_risk(frame) + 0.45 * (frame.sex == "F"),
        "backwards": lambda frame: 1 - loan_risk(frame),
        "sure": lambda frame: np.where(frame.job == "employed", 0.99, 0.01),
        "timid": lambda frame: loan_risk(frame) / 10,
        "fragile": fragile,
        "leaky": lambda frame: 0.1 + frame.fee / 70,
        "erratic": lambda frame: (frame.amount * 0.0137 * frame.age + frame.income.fillna(0) * 7.3) % 1,
    }
    gates = [
        {"analysis": "fairness", "verdict": "disparity"},
        {"analysis": "data", "metric": "rows", "min": 1},
    ]
    write_study(
        folder,
        table[:2000],
        {"gates": gates},
        test_data="later.csv",
        models=[supplied(formula, name, threshold=0.5) for name, formula in formulas.items()],
        expect={"amount": "rises"},
        features=[name for name in table if name != "y"],
        **LOAN_QUESTIONS,
    )
    assert command("run", folder) == 1
    return draft_site(folder / "build/artifacts")


def badges(text):
    found = []
    for attributes, word in re.findall(r'<span class="verdict [^"]*"([^>]*)>([^<]*)</span>', text):
        data = {name: html.unescape(value) for name, value in re.findall(r'data-(\w+)="([^"]*)"', attributes)}
        found.append(data | {"verdict": html.unescape(word).replace(" ", "_")})
    assert len(found) == text.count('class="verdict')
    return found


def pages(draft):
    return {name: content.decode() for name, content in draft.files.items() if name.endswith(".md")}


def problems(draft):
    return Found(
        item
        for item in Found(draft.findings)
        if item.get("verdict")
        and verdict_of(item["analysis"], item["metric"], item["verdict"]).tone == "problem"
    )


def test_every_badge_repeats_a_finding_or_a_gate_in_the_tone_of_its_spec(draft):
    judged = Found(item for item in draft.findings if item.verdict)
    gates = {str(result.gate): result.status for result in draft.gates}
    red = set()
    for name, text in pages(draft).items():
        for shown in badges(text):
            if "gate" in shown:
                assert gates[shown["gate"]] == shown["verdict"]
                assert (shown["tone"] == "pass") == (shown["verdict"] == "passed")
            elif shown["verdict"] in ("not_tested", "not_run"):
                assert shown["tone"] == "open"
            else:
                assert judged.where(**{key: shown[key] for key in (*OWNER, "verdict") if key in shown}), (
                    name,
                    shown,
                )
                assert shown["tone"] == verdict_of(shown["analysis"], shown["metric"], shown["verdict"]).tone
            if shown["tone"] == "problem":
                red.add(shown["verdict"])
    assert red >= {"suspect", "disparity", "weak", "contradicted", "drifted", "failed", "breached"}
    assert "poor" not in red


def test_no_analysis_is_all_clear_on_a_scorecard_beside_a_problem(draft):
    names, found, checked = [card.name for card in draft.manifest.domains[0].models], problems(draft), 0
    for name, text in pages(draft).items():
        models = [model for model in names if name.endswith(f"model-{model}.md")] or names
        tones = defaultdict(list)
        for analysis, row in re.findall(r'<th scope="row"><a href="[^"]*?(\w+)\.html">(.*?)</tr>', text):
            for model, cell in zip(models, re.findall(r"<td>(.*?)</td>", row), strict=True):
                tones[analysis, model] += [shown["tone"] for shown in badges(cell)]
        for (analysis, model), shown in tones.items():
            if found.where(analysis=analysis, model=model) or found.where(analysis=analysis, model=None):
                assert "problem" in shown, (name, analysis, model)
                checked += 1
    assert checked > 50


def test_every_problem_is_red_on_the_page_of_its_analysis(draft):
    for analysis, metric in {(finding["analysis"], finding["metric"]) for finding in problems(draft)}:
        shown = Found(badges(pages(draft)[f"results/d/{analysis}.md"]))
        assert shown.where(metric, tone="problem"), (analysis, metric)


def test_no_page_says_that_it_found_nothing_where_there_is_a_problem(draft):
    everything, found = html.unescape(" ".join(pages(draft).values())), problems(draft)
    for metric, all_clear in {
        "leak": "No target leakage was found",
        "proxy": "No single feature was found to be a proxy",
        "drift": "differs notably",
        "group_fairness": "Every gap by sex is within tolerance",
    }.items():
        assert found.where(metric) and all_clear not in everything, metric
    assert Found(draft.findings).where("fidelity", verdict="poor") and "No fit is poor" not in everything


def test_every_analysis_with_a_problem_is_among_the_home_pages_problems(draft):
    listed = pages(draft)["index.md"].partition("## Problems")[2].partition("## Scorecard")[0]
    shown = {item["analysis"] for item in badges(listed) if item["tone"] == "problem"}
    assert shown == {finding["analysis"] for finding in problems(draft)} and "lime" in shown
