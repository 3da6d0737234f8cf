"""Whatever goes wrong ends in recovery or in a clear message, and nothing of the user's is lost."""

import errno
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from auditfolio.cli import main
from auditfolio.output import locked
from support import LOAN_QUESTIONS, command, loan_risk, loans, published, supplied, write_study

QUICK = {
    "models": [{"name": "vendor", "scores": "score"}],
    "sensitive": ["sex"],
    "analyses": ["performance", "fairness"],
}
SAMPLE = Path(__file__).parents[1] / "format_1"
# Dies, with no chance to clean up, at the n-th time that a file is moved into place, MkDocs is started, or
# two folders are about to be swapped.
KILLED = """
import os, sys
from auditfolio.cli import main

left = int(sys.argv[1])

def watch(event, arguments):
    global left
    ours = {"os.rename": ".part", "subprocess.Popen": "mkdocs", "ctypes.dlsym": "renameat2"}.get(event)
    if ours and ours in str(arguments) and not (left := left - 1):
        os._exit(9)

sys.addaudithook(watch)
main(["build", "--jobs", "1"])
"""


def scored(seed=0):
    return loans(600, seed).assign(score=loan_risk)


def files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def two_builds(tmp_path_factory):
    folders = [tmp_path_factory.mktemp(name) for name in ("old", "new")]
    for seed, folder in enumerate(folders):
        write_study(folder, scored(seed), **QUICK)
        assert command("build", folder) == 0
    return folders


@pytest.fixture
def built(two_builds, tmp_path):
    shutil.copytree(two_builds[0], tmp_path, dirs_exist_ok=True)
    return tmp_path


@pytest.mark.parametrize("moves", [1, 2, 3, 8, 13, 14, 15])
def test_a_killed_build_leaves_a_whole_site_and_resumes(built, two_builds, moves):
    old, new = (files(folder / "build/site") for folder in two_builds)
    write_study(built, scored(1), **QUICK)
    assert (
        subprocess.run([sys.executable, "-c", KILLED, str(moves)], cwd=built, capture_output=True).returncode
        == 9
    )
    assert files(built / "build/site") in (old, new)
    assert command("build", built) == 0
    assert published(built) == published(two_builds[1])


@pytest.mark.xdist_group("dowhy")
def test_findings_are_the_same_for_one_worker_and_for_many(tmp_path):
    write_study(tmp_path, loans(), models=["xgboost", "svm", "tabnet"], **LOAN_QUESTIONS)
    found = []
    for jobs in ("1", "3"):
        shutil.rmtree(tmp_path / "build", ignore_errors=True)
        assert command("build", tmp_path, "--jobs", jobs) == 0
        found.append(published(tmp_path))
    assert found[0] == found[1]


def test_a_removed_domain_or_person_leaves_the_site(tmp_path):
    table = loans().assign(person=[f"P{number}X" for number in range(1200)])
    domain = {
        "data": "table.csv",
        "target": "y",
        "id": "person",
        "models": ["rules"],
        "analyses": ["shapley"],
        "publish": {"rows": True},
    }
    for domains in ({"kept": ["P1X", "P2X"], "withdrawn": ["P3X"]}, {"kept": ["P1X"]}):
        write_study(
            tmp_path, table, {"domains": {name: domain | {"explain": ids} for name, ids in domains.items()}}
        )
        assert command("build", tmp_path) == 0
    left = b"".join(bytes(name) + content for name, content in files(tmp_path / "build").items())
    assert b"P1X" in left and not any(gone in left for gone in (b"P2X", b"P3X", b"withdrawn"))


@pytest.mark.parametrize("writes", [0, 2, 6])
def test_a_full_disk_is_named_and_the_site_stays(built, monkeypatch, capsys, writes):
    before, left, write = files(built / "build/site"), iter(range(writes)), Path.write_bytes

    def fill_up(path, content):
        if next(left, None) is None:
            write(path, content[:10])
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
        return write(path, content)

    write_study(built, scored(1), **QUICK)
    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert command("build", built) == 2
    assert "No space left" in capsys.readouterr().err and files(built / "build/site") == before
    assert command("build", built) == 0


def test_a_damaged_cache_or_artifact_is_made_again(tmp_path, capsys):
    write_study(tmp_path, loans(), models=["rules"], analyses=["performance"])
    assert command("build", tmp_path) == 0
    before = published(tmp_path)
    for name in ("cache/d/rules.model", "artifacts/d/rules/performance.json"):
        (tmp_path / "build" / name).write_bytes((tmp_path / "build" / name).read_bytes()[:100])
    assert command("render", tmp_path) == 2 and "performance.json is damaged" in capsys.readouterr().err
    assert command("build", tmp_path) == 0 and published(tmp_path) == before


def test_a_second_build_in_one_folder_is_turned_away(built, capsys):
    with locked(built / "build"):
        assert command("build", built) == 2
    assert "Another build" in capsys.readouterr().err


def test_a_model_that_kills_its_worker_fails_only_its_own_analysis(tmp_path):
    code = (
        "import os\nclass M:\n    def predict_proba(self, f):\n        return os._exit(1) if len(f) < 100 "
        "else f.age / 100\nm = M()\n"
    )
    (tmp_path / "fatal.py").write_text(code)
    write_study(
        tmp_path,
        loans(),
        models=[{"name": "m", "python": "fatal:m"}],
        analyses=["robustness", "performance"],
        effort={"rows": 50},
    )
    assert command("build", tmp_path, "--jobs", "2") == 1
    assert published(tmp_path).one(verdict="failed")["analysis"] == "robustness" and published(
        tmp_path
    ).where("auc")


@pytest.mark.parametrize("name", ["site", "pages", "plots", "artifacts", "cache"])
def test_someones_own_folder_is_never_touched(tmp_path, capsys, name):
    write_study(tmp_path, scored(), **QUICK)
    (tmp_path / "build" / name).mkdir(parents=True)
    (tmp_path / "build" / name / "index.html").write_text("mine")
    assert command("build", tmp_path) == 2 and "did not write" in capsys.readouterr().err
    assert files(tmp_path / "build" / name) == {Path("index.html"): b"mine"}


def test_files_added_to_our_folders_survive_a_rebuild(built):
    added = [
        built / "build" / name for name in ("site/CNAME", "site/.git/HEAD", "artifacts/d/vendor/notes.json")
    ]
    for path in added:
        path.parent.mkdir(exist_ok=True)
        path.write_text("{}")
    (built / "build/site/.git/refs/heads").mkdir(parents=True)
    (built / "build/artifacts/d/vendor/later.json").write_text('{"format": 2}')
    shutil.copytree(built / "build/artifacts/d", built / "build/artifacts/d-march")
    copied = files(built / "build/artifacts/d-march")
    write_study(built, scored(1), **QUICK)
    assert command("build", built) == 0
    assert all(path.read_text() == "{}" for path in added) and (built / "build/site/.git/refs/heads").is_dir()
    assert files(built / "build/artifacts/d-march") == copied


def test_an_artifact_that_was_altered_is_made_again(built):
    before, path = published(built), built / "build/artifacts/d/vendor/performance.json"
    path.write_text(path.read_text().replace('"value":0.', '"value":0.1'))
    assert command("build", built) == 0 and published(built) == before


@pytest.mark.parametrize("content", ["", "null", "[]", "[1]"])
def test_a_damaged_marker_is_named_before_anything_is_replaced(built, capsys, content):
    before = files(built / "build/site")
    (built / "build/pages/.auditfolio").write_text(content)
    write_study(built, scored(1), **QUICK)
    assert command("build", built) == 2 and ".auditfolio is damaged" in capsys.readouterr().err
    assert files(built / "build/site") == before


@pytest.mark.parametrize(
    ("when", "fault", "status", "message"),
    [
        ("len(frame) == 50", "sys.exit()", 1, "SystemExit"),
        ("True", "sys.exit()", 2, "The model 'm': it raised SystemExit"),
        ("len(frame) < 30", "1 / 0", 2, "The model 'm': it raised ZeroDivisionError"),
    ],
)
def test_a_model_that_exits_or_fails_only_at_times_is_named(tmp_path, capsys, when, fault, status, message):
    answer = f"{fault} if {when} else frame.age / 100"
    (tmp_path / "moody.py").write_text(
        f"import sys\nclass M:\n  predict_proba = lambda _, frame: {answer}\nm = M()"
    )
    models = [{"name": "m", "python": "moody:m"}]
    write_study(tmp_path, loans(), models=models, analyses=["robustness", "lime"], effort={"rows": 50})
    assert command("run", tmp_path) == status and message in capsys.readouterr().err


def test_a_site_with_a_failure_that_was_since_mended_is_older_than_its_artifacts(tmp_path, capsys):
    broken = [True]
    model = supplied(lambda frame: 1 / 0 if broken and len(frame) == 50 else frame.age / 100)
    gates = {"gates": [{"analysis": "robustness", "metric": "noise_flips", "max": 1}]}
    write_study(tmp_path, loans(), gates, models=[model], analyses=["robustness"], effort={"rows": 50})
    assert command("build", tmp_path) == 1
    broken.clear()
    assert [command(step, tmp_path) for step in ("run", "check")] == [0, 2]
    assert "older than its artifacts" in capsys.readouterr().err


def test_workers_see_what_a_models_module_set_up_elsewhere(tmp_path):
    (tmp_path / "config.py").write_text("SLOPE = 0.001")
    (tmp_path / "formula.py").write_text("import config\ndef chance(frame): return frame.age * config.SLOPE")
    (tmp_path / "scoring.py").write_text(
        "import config\nconfig.SLOPE = 0.01\nclass M:\n  def predict_proba(self, frame):\n"
        "    from formula import chance\n    return chance(frame)\nm = M()"
    )
    write_study(
        tmp_path, loans(), models=[{"name": "m", "python": "scoring:m"}], analyses=["partial_dependence"]
    )
    assert command("build", tmp_path, "--jobs", "2") == 0
    point = published(tmp_path).where("mean_prediction", feature="age")[0]
    assert point["value"] == pytest.approx(point["at"] / 100)


def test_a_script_beside_a_study_that_names_no_code_is_not_run(tmp_path):
    write_study(tmp_path, loans(), models=["lightgbm"], analyses=["performance"])
    (tmp_path / "lightgbm.py").write_text("raise RuntimeError")
    run = [sys.executable, "-P", "-m", "auditfolio", "run", "--jobs", "1"]
    assert subprocess.run(run, cwd=tmp_path, capture_output=True).returncode == 0


def test_a_terminated_build_stops_as_if_interrupted(tmp_path):
    write_study(tmp_path, loans())
    run = [sys.executable, "-m", "auditfolio", "run", "--jobs", "2"]
    with subprocess.Popen(run, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith("Fitting"))
        process.terminate()
        # The pipe closes only once every worker has gone.
        process.communicate(timeout=120)
    assert process.returncode == 130


@pytest.mark.parametrize("name", ["manifest.json", "d/vendor/fairness.json"])
def test_a_newer_format_is_refused_by_name(built, capsys, name):
    path = built / "build/artifacts" / name
    path.write_text(json.dumps(json.loads(path.read_text(encoding="utf-8")) | {"format": 4}))
    assert [command(step, built) for step in ("render", "run")] == [2, 2]
    assert capsys.readouterr().err.count(f"{name} has format 4") == 2


def test_what_was_stored_in_format_1_opens_whole(tmp_path, capsys):
    """Never regenerate this sample: it stands for what users have kept."""
    shutil.copytree(SAMPLE / "artifacts", tmp_path / "build/artifacts")
    shutil.copy(SAMPLE / "audit.yml", tmp_path)
    assert command("render", tmp_path) == 0
    assert main(["diff", str(SAMPLE / "findings.json"), str(tmp_path / "build/site/findings.json")]) == 0
    assert "Nothing changed" in capsys.readouterr().out
    assert command("check", tmp_path) == 0
