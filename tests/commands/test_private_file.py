"""Git does not take a file about real people, and other users cannot read it."""

import os
import subprocess

import pytest

from auditfolio.commands.private_file import private_file
from support import command, loan_risk, loans, supplied, write_study


def staged_by_git(folder):
    for arguments in (["init", "--quiet"], ["add", "."]):
        subprocess.run(["git", *arguments], cwd=folder, check=True)
    return set(subprocess.check_output(["git", "ls-files"], cwd=folder, text=True).splitlines())


@pytest.mark.parametrize("name", ["a.csv", "#a [1].csv", "!a.csv"])
@pytest.mark.parametrize("rules", ["", "*.log", "/a.csv\n!*.csv\n"])
def test_git_ignores_only_that_file_and_the_users_rules_are_kept(tmp_path, name, rules):
    (tmp_path / ".gitignore").write_text(rules)
    (tmp_path / "table.csv").touch()
    for _ in range(2):
        with private_file(tmp_path / name, may_replace=True) as file:
            file.write(b"id")
    assert staged_by_git(tmp_path) == {".gitignore", "table.csv"}
    assert (tmp_path / ".gitignore").read_text().splitlines()[:-1] == rules.splitlines()


@pytest.mark.parametrize(("verb", "name"), [("report", "audit.html"), ("explain", "reasons.csv")])
def test_reasons_and_a_confidential_report_are_private(tmp_path, capsys, verb, name):
    domain = {"models": [supplied(loan_risk)], "analyses": ["performance"], "publish": {"exact": True}}
    write_study(tmp_path, loans(300), **domain)
    path = tmp_path / name
    assert command("run", tmp_path) == 0
    assert command(verb, tmp_path, "--to", str(path)) == 0
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600
    assert name not in staged_by_git(tmp_path)

    subprocess.run(["git", "add", "--force", name], cwd=tmp_path, check=True)
    path.unlink()
    assert command(verb, tmp_path, "--to", str(path)) == 2 and "git tracks" in capsys.readouterr().err
    assert command(verb, tmp_path, "--to", str(tmp_path / "build/site" / name)) == 2
    assert "publishes or replaces" in capsys.readouterr().err and not path.exists()
