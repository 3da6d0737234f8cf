"""The digests of source code cover what a module imports, and nothing else."""

import pytest

from auditfolio.experiments.engine.cache.code import module_digest, overall_digest


@pytest.mark.parametrize(("edited", "is_seen"), [("run", True), ("helper", True), ("unused", False)])
def test_an_edit_changes_the_digests_only_if_the_module_is_imported(tmp_path, monkeypatch, edited, is_seen):
    sources = {"__init__": "", "run": "def run():\n    from . import helper\n", "helper": "", "unused": ""}
    old, new = f"before_{edited}", f"after_{edited}"
    for package, files in {old: sources, new: sources | {edited: sources[edited] + "EDIT = 1"}}.items():
        (tmp_path / package).mkdir()
        for name, text in files.items():
            (tmp_path / package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert (module_digest(f"{old}.run") != module_digest(f"{new}.run")) == is_seen
    assert (overall_digest([f"{old}.run"]) != overall_digest([f"{new}.run"])) == is_seen
