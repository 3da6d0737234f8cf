"""Code that ends or crashes its process never passes for success, and no worker outlives a build."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from auditfolio.experiments.engine.execution import processes
from support import command, loans, published, write_study

MODEL = """
import ctypes, os, pathlib, time

def model(frame):
    if {when}:
        {fault}
    return 1 / (1 + 2.0 ** ((3000 - frame["amount"]) / 1000))
"""
# Partial dependence scores more rows at once than the table has, and nothing before it does.
ANALYSING = "len(frame) > 5000"


def test_workers_see_what_the_users_module_did_to_the_path_and_the_environment(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src" / "risk.py").write_text(
        "import os\nSCALE = float(os.environ['RISK_SCALE'])\ndef model(frame): return frame.amount / SCALE"
    )
    (tmp_path / "scoring.py").write_text(
        f"import os, sys\nsys.path.insert(0, {str(tmp_path / 'src')!r})\nos.environ['RISK_SCALE'] = '8000'\n"
        "from risk import model"
    )
    write_study(tmp_path, loans(), models=[{"name": "m", "python": "scoring:model"}], analyses=["ale"])
    subprocess.run([sys.executable, "-m", "auditfolio", "run", "--jobs", "2"], cwd=tmp_path, check=True)


def start(folder, when, fault, *options):
    (folder / "scoring.py").write_text(MODEL.format(when=when, fault=fault))
    models = [{"name": "m", "python": "scoring:model"}]
    gates = [{"analysis": "partial_dependence", "verdict": "failed"}]
    write_study(
        folder,
        loans(),
        {"gates": gates},
        models=models,
        features=["amount"],
        analyses=["performance", "partial_dependence"],
    )
    return subprocess.Popen(
        [sys.executable, "-m", "auditfolio", "build", *options], cwd=folder, stderr=subprocess.PIPE, text=True
    )


def check(folder):
    return subprocess.run(
        [sys.executable, "-m", "auditfolio", "check"], cwd=folder, capture_output=True, text=True
    )


@pytest.mark.parametrize("fault", ["os._exit(0)", "ctypes.string_at(0)"])
def test_with_one_job_too_it_fails_only_its_own_analysis(tmp_path, fault):
    build = start(tmp_path, ANALYSING, fault, "--jobs", "1")
    assert "FAILED" in build.communicate()[1] and build.returncode == 1
    assert published(tmp_path).one("status")["analysis"] == "partial_dependence" and published(tmp_path).one(
        "auc"
    )


def test_a_model_that_ends_the_process_at_once_fails_the_build_and_the_check(tmp_path):
    build = start(tmp_path, "True", "os._exit(0)")
    assert "ended the process" in build.communicate()[1] and build.returncode == 1
    assert "did not finish" in check(tmp_path).stderr


@pytest.mark.parametrize("jobs", ["1", "2"])
def test_no_worker_outlives_a_killed_build(tmp_path, jobs):
    build = start(tmp_path, ANALYSING, "pathlib.Path('busy').touch(); time.sleep(600)", "--jobs", jobs)
    while not (tmp_path / "busy").exists() and build.poll() is None:
        time.sleep(0.1)
    workers = psutil.Process(build.pid).children(recursive=True)
    build.kill()
    # Its standard error closes only when every process that shares it has ended.
    build.communicate(timeout=30)
    alive = psutil.wait_procs(workers, timeout=1)[1]
    assert workers and all(
        not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE for worker in alive
    )
    assert check(tmp_path).returncode == 2


def test_a_crash_is_seen_after_the_process_has_idled_out(monkeypatch):
    monkeypatch.setattr(processes, "IDLE_SECONDS", 0.2)
    processes._own.end(at_once=True)
    worker = processes.in_own_process(os.getpid)
    while psutil.pid_exists(worker):
        time.sleep(0.1)
    with pytest.raises(processes.ProcessDied):
        processes.in_own_process(os._exit, 0)


def test_forked_workers_give_what_one_process_gives_and_leave_no_rows_behind(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    analyses = ["performance", "fairness", "ale", "baselines"]
    table = loans(30_000)
    write_study(tmp_path, table, models=["lightgbm", "xgboost"], sensitive=["sex"], analyses=analyses)
    assert command("build", tmp_path) == 0
    expected = published(tmp_path)
    shutil.rmtree(tmp_path / "build")
    build = [sys.executable, "-m", "auditfolio", "build", "--jobs", "2"]
    subprocess.run(build, cwd=tmp_path, env=os.environ | {"TMPDIR": str(scratch)}, check=True)
    assert published(tmp_path) == expected and not list(scratch.iterdir())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stopped_build_leaves_no_rows_behind(tmp_path, monkeypatch, number):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    # A shell's background job starts with Ctrl+C ignored.
    before = signal.signal(number, signal.SIG_DFL)
    build = start(tmp_path, ANALYSING, "pathlib.Path('busy').touch(); time.sleep(600)", "--jobs", "2")
    signal.signal(number, before)
    while not (tmp_path / "busy").exists() and build.poll() is None:
        time.sleep(0.1)
    assert list(scratch.iterdir())
    for process in [psutil.Process(build.pid), *psutil.Process(build.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)
    said = build.communicate(timeout=30)[1]
    assert build.returncode == 130 and "Traceback" not in said and not list(scratch.iterdir())


def test_a_kept_process_follows_the_callers_folder_path_and_environment(tmp_path, monkeypatch):
    worker = processes.in_own_process(os.getpid)
    (tmp_path / "added_later.py").write_text("import os\nSEEN = os.getcwd(), os.environ['ADDED_LATER']")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ADDED_LATER", "yes")
    try:
        seen = processes.in_own_process(lambda: (os.getpid(), *__import__("added_later").SEEN))
    finally:
        processes.end_own_process()
    assert seen == (worker, str(tmp_path), "yes")


def test_a_worker_that_grows_is_not_replaced():
    """This rests on a private name of loky, which takes 300 MB of growth for a leak."""

    def grow():
        sys.ballast = b"x" * 320_000_000
        time.sleep(1.1)

    try:
        worker = processes.in_own_process(os.getpid)
        processes.in_own_process(grow)
        assert processes.in_own_process(os.getpid) == worker
    finally:
        processes.end_own_process()
