"""A view is found by its spec, may leave parts out, and costs only its own section when it raises."""

import html
import shutil
from pathlib import Path

import pytest

from auditfolio.errors import UserError
from auditfolio.findings import Finding
from auditfolio.results.artifacts import Artifact, File, artifact_path, read_manifest
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.views import fairness
from auditfolio.specs.registry import ANALYSES, BY_STEM, REPORTERS
from auditfolio.specs.spec import Analysis, Metric, Unit, Verdict
from support import Found, command, published

VIEW = """
def describe(finding, words):
    return f"{words.model(finding.model)} wobbles."

def answer(results):
    return "It wobbles."
"""
PAGE = "results/d/wobble_test.md"


@pytest.fixture
def artifacts(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "format_1/artifacts", tmp_path / "build/artifacts")


def override(artifacts, templates):
    manifest = read_manifest(artifacts / "manifest.json")
    manifest.site.templates = [File(name=name, content=text.encode()) for name, text in templates.items()]
    (artifacts / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")


def read(draft, name):
    return html.unescape(draft.files[name].decode())


@pytest.fixture
def stored(artifacts):
    """The artifacts, with one of an analysis that is not built in."""
    owner = {"domain": "d", "model": "tabnet", "analysis": "wobble_test"}
    finding = Finding(metric="wobble", feature="income", value=0.25, verdict="shaky", **owner)
    path, manifest = artifact_path(*owner.values()), read_manifest(artifacts / "manifest.json")
    (artifacts / path).write_text(Artifact(key="k", findings=[finding], **owner).model_dump_json())
    manifest.domains[0].analyses["wobble_test"] = ["tabnet"]
    manifest.domains[0].artifacts[path] = "k"
    (artifacts / "manifest.json").write_text(manifest.model_dump_json(), encoding="utf-8")
    return artifacts


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(view=VIEW, **beside):
        module = f"view_of_{tmp_path.name}" if view else ""
        (tmp_path / f"{module}.py").write_text(view)
        for ending, text in beside.items():
            (tmp_path / f"wobble_test.{ending.replace('_', '.')}").write_text(text)
        monkeypatch.syspath_prepend(tmp_path)
        metric = Metric("wobble", Unit.SHARE, "", (Verdict("shaky", "problem", ""),))
        for registry in (ANALYSES, BY_STEM, REPORTERS):
            monkeypatch.setitem(
                registry, "wobble_test", Analysis("wobble_test", (metric,), run="x", view=module)
            )

    return install


@pytest.mark.parametrize("view", [VIEW, ""], ids=["least", "none"])
def test_a_view_needs_no_template_headlines_or_method(stored, install, view):
    install(view)
    draft = draft_site(stored)
    sentence = "TabNet wobbles." if view else "For TabNet, the wobble, income is 25.0%: shaky."
    assert not draft.failed and Found(draft.findings).one("wobble")["text"] == sentence
    assert "# Wobble test" in read(draft, PAGE)
    assert '25.0% <span class="verdict shaky" data-tone="problem"' in read(draft, PAGE)
    assert f"shaky</span> {sentence}" in read(draft, "index.md")


def test_a_package_brings_its_page_sections_and_method(stored, install):
    install(
        md_j2='{% extends "result.md.j2" %}{% block evidence %}Own evidence{% endblock %}',
        sections_md_j2="{% macro model(card) %}{{ card.label }}: {{ say.answer(results) }}{% endmacro %}",
        md="# Wobbling\n\n*Does it wobble?*\n\nWe shake it.\n",
    )
    draft = draft_site(stored)
    assert all(text in read(draft, PAGE) for text in ("# Does it wobble?", "Own evidence", "We shake it."))
    assert "TabNet: It wobbles." in read(draft, "results/d/model-tabnet.md")
    assert "## Wobbling" in read(draft, "methods.md")


def test_findings_outlive_their_package_and_do_not_look_like_a_pass(stored):
    draft = draft_site(stored)
    assert not draft.failed and Found(draft.findings).one("wobble")["verdict"] == "shaky"
    assert 'shaky" data-tone="open"' in read(draft, PAGE) and "not installed" in read(draft, "index.md")


@pytest.mark.parametrize(
    "parts",
    [
        {"view": "import no_such_module"},
        {"view": VIEW + "def answer(results): return None"},
        {"view": VIEW + "def claims(results): yield 1 / 0"},
        {
            "view": VIEW
            + "from auditfolio.site_builder.components.scorecard import Question\n"
            + "SCORECARD = [Question('?', max)]"
        },
        {"md_j2": "{{ no_such_name }}"},
        {"sections_md_j2": "{% macro report() %}{{ 1 / 0 }}{% endmacro %}"},
        {"sections_md_j2": "{% macro"},
    ],
)
def test_any_part_that_raises_costs_only_its_analysis(stored, install, parts, capsys):
    install(**parts)
    override(stored, {"index.md.j2": '{% include "default/index.md.j2" %}'})
    draft = draft_site(stored)
    found = Found(draft.findings)
    assert [artifact.analysis for artifact in draft.failed] == ["wobble_test"]
    assert found.one("status", analysis="wobble_test")["verdict"] == "failed"
    assert found.one("wobble")["value"] == 0.25 and "Traceback" in capsys.readouterr().err
    for name in ("index.md", "report.md", "results/d/index.md", "results/d/model-tabnet.md", PAGE):
        assert "could not be made" in read(draft, name) and "It wobbles" not in read(draft, name)
    assert "## Fairness by group" in read(draft, "results/d/model-tabnet.md")


def test_a_view_that_raises_sets_the_exit_status_and_its_message_stays_private(
    artifacts, tmp_path, monkeypatch
):
    def describe(finding, words):
        raise ValueError("PRIVATE-ROW")

    before = Found(draft_site(artifacts).findings).where(analysis="fairness")
    monkeypatch.setattr(fairness, "describe", describe)
    assert command("render", tmp_path) == 1
    status, *kept = published(tmp_path).where(analysis="fairness")
    assert status["verdict"] == "failed"
    assert [item | {"text": None} for item in kept] == [item | {"text": None} for item in before]
    assert not any(b"PRIVATE-ROW" in path.read_bytes() for path in tmp_path.rglob("*.*") if path.is_file())


@pytest.mark.parametrize("name", ["index.md.j2", "results/fairness.md.j2", "sections/fairness.md.j2"])
def test_an_override_that_raises_is_the_users_error(artifacts, name):
    override(artifacts, {name: "{{ no_such_name }}"})
    with pytest.raises(UserError, match=f"{name} failed .*no_such_name"):
        draft_site(artifacts)


def test_an_override_extends_the_default_and_uses_its_macros(artifacts):
    page = """{% extends "default/results/fairness.md.j2" %}{% import "macros.j2" as show %}
    {% block evidence %}{{ "**Ours**" | markdown }} {{ show.badge("disparity") }} {{ super() }}{% endblock
    %}"""
    override(artifacts, {"results/fairness.md.j2": page})
    text = draft_site(artifacts).files["results/d/fairness.md"].decode()
    assert '**Ours** <span class="verdict disparity" data-tone="problem">' in text and "## By sex" in text
