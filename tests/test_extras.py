"""Without its optional libraries, a study either gives the same results or says what is missing."""

import html
import sys
import tomllib
from pathlib import Path

import pytest
import yaml

from auditfolio.cli import main
from auditfolio.extras import EXTRA_OF
from auditfolio.specs.registry import MODELS
from support import LOAN_QUESTIONS, analyse, build_findings, command, loan_risk, loans, supplied, write_study

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def uninstall(monkeypatch, *modules):
    """Python takes None in sys.modules for a module that cannot be found."""
    for name in modules:
        monkeypatch.setitem(sys.modules, name, None)


def test_every_library_of_a_trained_model_is_in_the_core_or_in_the_extra_that_is_named():
    for library in {library for spec in MODELS.values() for library in spec.libraries} - {*EXTRA_OF}:
        assert any(requirement.startswith(library) for requirement in PROJECT["dependencies"])
    for library, extra in EXTRA_OF.items():
        assert any(requirement.startswith(library) for requirement in PROJECT["optional-dependencies"][extra])


def test_the_default_models_stop_at_once_with_one_command(tmp_path, monkeypatch, capsys):
    uninstall(monkeypatch, "xgboost", "jax", "optax")
    write_study(tmp_path, loans())
    assert command("build", tmp_path) == 2
    assert 'pip install ".[tabnet,xgboost]"' in capsys.readouterr().err
    assert not (tmp_path / "build").exists()


def test_init_lists_the_models_that_are_installed(tmp_path, monkeypatch):
    uninstall(monkeypatch, "xgboost", "jax", "optax")
    monkeypatch.chdir(tmp_path)
    loans().to_csv("t.csv", index=False)
    assert main(["init", "t.csv", "--target", "y", "--github"]) == 0
    assert yaml.safe_load(Path("audit.yml").read_text())["domains"]["t"]["models"] == ["lightgbm", "svm"]
    assert "auditfolio[" not in Path(".github/workflows/audit.yml").read_text()


def test_the_workflow_installs_the_extras_of_the_listed_models(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_study(tmp_path, loans(), **LOAN_QUESTIONS)
    assert main(["init", "--github"]) == 0
    assert "auditfolio[dowhy,tabnet,xgboost]" in Path(".github/workflows/audit.yml").read_text()


def test_lime_gives_the_same_findings_without_its_package(monkeypatch):
    with_package = analyse("lime", loans(), loan_risk)
    assert "lime.lime_base" in sys.modules
    uninstall(monkeypatch, "lime")
    assert analyse("lime", loans(), loan_risk) == with_package


def test_without_dowhy_the_page_says_so_and_a_gate_on_its_refuters_does_not_pass(tmp_path, monkeypatch):
    uninstall(monkeypatch, "dowhy")
    table = loans(3000).assign(p=loan_risk)
    gates = [{"analysis": "errors", "metric": "refuter", "min": -1, "max": 1}]
    questions = {key: LOAN_QUESTIONS[key] for key in ("graph", "errors")}
    models = [{"name": "m", "scores": "p"}]
    write_study(tmp_path, table, {"gates": gates}, models=models, analyses=["errors"], **questions)
    draft = build_findings(tmp_path)
    page = html.unescape(draft.files["results/d/errors.md"].decode())
    assert "DoWhy's refuters did not run" in page and "Robustness value" in page
    assert [gate.status for gate in draft.gates] == ["undecided"]


@pytest.mark.parametrize("name", ["aux", "CON", "Com1"])
def test_no_folder_is_named_after_a_windows_device(tmp_path, name):
    domain = {"data": "table.csv", "target": "y", "analyses": ["performance"]}
    write_study(tmp_path, loans(), {"domains": {name: domain | {"models": [supplied(loan_risk, "nul")]}}})
    assert command("build", tmp_path) == 0
    stems = {path.name.partition(".")[0] for path in (tmp_path / "build").rglob("*")}
    assert f"{name.lower()}_" in stems and not stems & {name.lower(), "nul"}
