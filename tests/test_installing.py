import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))

COMPILED = """
from auditfolio.experiments.models.fast.compiling import compiler

@compiler(error_model="numpy")
def inverse(number):
    return 1 / number

print(inverse(0.0), len(inverse.signatures))
"""


# As in a container that is run under a bare user id.
UNKNOWN_USER = """
import os, pwd
del os.environ["HOME"]
pwd.getpwuid = {}.__getitem__
"""


@pytest.mark.parametrize(
    ("start", "blocked", "cached"),
    [("", ["home"], True), ("", ["home", "__pycache__"], False), (UNKNOWN_USER, ["__pycache__"], False)],
    ids=["writable", "read-only", "unknown user"],
)
def test_compiled_code_is_cached_if_it_can_be_and_runs_if_not(tmp_path, start, blocked, cached):
    (tmp_path / "script.py").write_text(start + COMPILED)
    # A file in a folder's place stops even root, as permissions would not.
    for name in blocked:
        (tmp_path / name).touch()
    environment = os.environ | {"HOME": str(tmp_path / "home")}
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        environment.pop(name, None)
    done = subprocess.run(
        [sys.executable, "script.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.stdout == "inf 1\n", done.stderr
    assert any(tmp_path.rglob("*.nbi")) == cached


def modules():
    for folder in PROJECT["tool"]["setuptools"]["package-dir"].values():
        for path in (ROOT / folder).rglob("*.py"):
            yield path, ast.parse(path.read_text(encoding="utf-8"))


def test_no_module_asks_numba_for_a_cache_itself():
    asking = {
        path.name
        for path, module in modules()
        for node in ast.walk(module)
        if isinstance(node, ast.Call) and re.search(r"(jit|vectorize)\(.*cache=True", ast.unparse(node))
    }
    assert asking == {"compiling.py"}


def test_every_library_that_is_imported_is_declared():
    def plain(requirement):
        return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")

    project = PROJECT["project"]
    extras = [name for extra in project["optional-dependencies"].values() for name in extra]
    declared = {plain(requirement) for requirement in project["dependencies"] + extras}
    imported = set()
    for node in (node for _, module in modules() for node in ast.walk(module)):
        if isinstance(node, ast.Import):
            imported |= {alias.name.partition(".")[0] for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            imported.add(node.module.partition(".")[0])
    owners = packages_distributions()
    undeclared = {
        name
        for name in imported - sys.stdlib_module_names - {"auditfolio"}
        if declared.isdisjoint(map(plain, [name, *owners.get(name, [])]))
    }
    assert "numpy" in imported and not undeclared


def test_the_site_workflow_caches_no_table_and_no_model():
    workflow = yaml.safe_load((ROOT / ".github/workflows/site.yml").read_text(encoding="utf-8"))
    steps = workflow["jobs"]["build"]["steps"]
    cached = [step["with"]["path"] for step in steps if step.get("uses", "").startswith("actions/cache")]
    assert cached == ["build/artifacts"]
