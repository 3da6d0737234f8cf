"""When the workflow that `init --github` writes publishes a site."""

from pathlib import Path

import yaml

from auditfolio.cli import main


def test_a_repository_that_is_not_public_publishes_only_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--github"]) == 0
    jobs = yaml.safe_load(Path(".github/workflows/audit.yml").read_text())["jobs"]
    assert "deploy-pages" not in str(jobs["audit"])
    required = jobs["publish"]["if"].split(" && ")
    assert "(github.event.repository.visibility == 'public' || vars.AUDITFOLIO_PUBLISH == 'true')" in required
    assert "set the repository variable AUDITFOLIO_PUBLISH" in jobs["audit"]["steps"][-1]["run"]
