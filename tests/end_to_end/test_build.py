"""The commands, from a table to a site."""

import html
import json
import re
import shutil
import subprocess
from typing import get_args

import plotly.graph_objects as go
import pytest

from auditfolio.study import AnalysisName
from support import LOAN_QUESTIONS, command, loan_risk, loans, published, supplied, write_study

pytestmark = pytest.mark.xdist_group("built")
QUICK = {"models": ["lightgbm"], "analyses": ["performance", "fairness"], "sensitive": ["sex"]}
# With the sensitive columns, so that there is a disparity to seek alternatives for.
FEATURES = ["income", "amount", "age", "job", "sex"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    write_study(folder, loans(2000), models=["lightgbm", "svm"], features=FEATURES, **LOAN_QUESTIONS)
    assert command("build", folder) == 0
    return folder


def pages(folder):
    return {path: path.read_text(encoding="utf-8") for path in (folder / "build" / "site").rglob("*.html")}


def test_every_analysis_has_findings_a_page_and_a_plot_file(built):
    found = published(built)
    assert not found.where("status") and all(finding["text"].endswith((".", "?")) for finding in found)
    of_media = {"saliency", "feature_visualisation", "word_attributions", "swaps"}
    for analysis in set(get_args(AnalysisName)) - {"attention", "stability", "strata"} - of_media:
        assert found.where(analysis=analysis, model="svm")
        assert 'class="answer"' in (built / f"build/site/results/d/{analysis}.html").read_text(
            encoding="utf-8"
        )
        assert analysis == "what_if" or list((built / "build/plots/d" / analysis).glob("*.html"))


def test_the_same_people_run_through_every_local_method(built):
    found = published(built)
    people = [
        {finding["row"] for finding in found.where(analysis=analysis, model=model) if "row" in finding}
        for analysis in ("shapley", "lime", "lewis", "recourse")
        for model in ("lightgbm", "svm")
    ]
    assert len(people[0]) == 5 and all(group == people[0] for group in people)


def test_every_chart_is_a_valid_plotly_figure(built):
    figures = [
        json.loads(figure)
        for page in pages(built).values()
        for figure in re.findall(r'<script type="application/json">(\{"data".*?)</script>', page)
    ]
    assert len(figures) > 30
    assert all(go.Figure(figure).data for figure in figures)


def test_pages_are_whole_and_load_nothing_from_another_host(built):
    for path, page in pages(built).items():
        assert not re.search(r"^////? |<p>////? |&amp;#\d+;|\$\$", page, re.MULTILINE), path
        assert not re.search(r'<(script|link|img)[^>]+(src|href)="(https?:)?//', page), path
        for link in re.findall(
            r'(?:src|href)="([^"#:?]+)[#?"]', html.unescape(page) if path.name != "404.html" else ""
        ):
            assert (path.parent / link).exists(), (path, link)
    assert "<math" in (built / "build/site/methods.html").read_text(encoding="utf-8")


def test_rendering_needs_only_the_artifacts(built, tmp_path):
    shutil.copytree(built / "build/artifacts", tmp_path / "build/artifacts")
    assert command("render", tmp_path) == 0
    assert published(tmp_path) == published(built)


def test_a_crash_leaves_the_others_running_and_its_message_private(tmp_path):
    def fragile(frame):
        if len(frame) > 1200:
            raise ValueError("cannot score PRIVATE-ROW")
        return loan_risk(frame)

    write_study(tmp_path, loans(), models=[supplied(fragile)], analyses=["partial_dependence", "performance"])
    assert command("build", tmp_path) == 1
    assert published(tmp_path).one("status", analysis="partial_dependence")["verdict"] == "failed"
    assert published(tmp_path).one("auc")["value"] > 0.7
    assert "verdict failed" in (tmp_path / "build/site/index.html").read_text(encoding="utf-8")
    assert not any(
        b"PRIVATE-ROW" in path.read_bytes() for path in (tmp_path / "build").rglob("*.*") if path.is_file()
    )


def test_one_analysis_runs_alone_and_the_rest_join_it(tmp_path):
    write_study(tmp_path, loans(), **QUICK)
    stored = tmp_path / "build/artifacts/d/lightgbm"
    assert command("run", tmp_path, "--analysis", "fairness") == 0
    assert [path.name for path in stored.iterdir()] == ["fairness.json"]
    assert command("build", tmp_path, "--analysis", "performance") == 0
    assert {finding["analysis"] for finding in published(tmp_path)} == {"data", "fairness", "performance"}


def test_a_wrong_input_exits_2_and_leaves_the_site(tmp_path, capsys):
    write_study(tmp_path, loans(), **QUICK)
    assert command("build", tmp_path) == 0
    before = pages(tmp_path)
    write_study(tmp_path, loans(), **QUICK | {"sensitive": ["sx"]})
    assert command("build", tmp_path) == 2
    assert "sensitive: table.csv has no column 'sx'. Did you mean 'sex'?" in capsys.readouterr().err
    assert command("run", tmp_path, "--model", "svm") == 2
    assert pages(tmp_path) == before


def test_git_adds_no_model(tmp_path):
    write_study(
        tmp_path,
        loans(),
        models=["lightgbm"],
        features=FEATURES,
        sensitive=["job"],
        analyses=["alternatives"],
    )
    assert command("run", tmp_path) == 0 and list(tmp_path.glob("build/alternatives/**/*.joblib"))
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    added = subprocess.check_output(["git", "add", "--all", "--dry-run"], cwd=tmp_path, text=True)
    assert "build/artifacts/" in added and not re.search("build/(cache|alternatives)/", added)
