"""A model that runs in another process. Here its environment is the interpreter that runs the tests."""

import datetime
import io
import pickletools
import signal
import subprocess
import sys
import time
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes

from auditfolio.cli import main
from auditfolio.experiments.adapters import transport
from support import LOAN_QUESTIONS, command, loan_pipeline, loans, published, write_study

MODEL = """
import ctypes, os, pathlib, subprocess, sys, time

print("A model may print.")
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
with open("processes", "a") as file:
    print(os.getpid(), helper.pid, file=file)

def model(frame):
    if {when}:
        {fault}
    return 1 / (1 + 2.0 ** ((3000 - frame["amount"]) / 1000))
"""
# Partial dependence scores more rows at once than the table has, and nothing before it does.
ANALYSING = "len(frame) > 5000"
CRASHES = {"segfault": "ctypes.string_at(0)", "exit": "os._exit(0)"}


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_model(code, environment=sys.executable, analyses=("performance", "partial_dependence")):
    Path("scoring.py").write_text(code)
    models = [{"name": "m", "python": "scoring:model", "environment": environment}]
    write_study(Path.cwd(), loans(), models=models, features=["amount"], analyses=list(analyses))


def assert_no_process_is_left():
    def is_alive(pid):
        try:
            return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    started = list(map(int, Path("processes").read_text().split()))
    deadline = time.monotonic() + 10
    while any(map(is_alive, started)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert started and not any(map(is_alive, started))


def test_the_findings_equal_those_of_the_same_model_in_process(tmp_path):
    joblib.dump(loan_pipeline(loans(seed=1)), "m.joblib")
    # A function has no fast form, so both ways make the same calls.
    Path("scoring.py").write_text(
        "import joblib\nfitted = joblib.load('m.joblib')\ndef model(rows): return fitted.predict_proba(rows)"
    )
    findings = []
    for settings in ({}, {"environment": sys.executable}):
        models = [{"name": "m", "python": "scoring:model", **settings}]
        write_study(tmp_path, loans(), models=models, **LOAN_QUESTIONS)
        assert command("build", tmp_path) == 0
        findings.append(published(tmp_path))
    assert findings[0] == findings[1] and len({finding["analysis"] for finding in findings[0]}) > 15


@pytest.mark.parametrize(("crash", "jobs"), [("segfault", "1"), ("exit", "2")])
def test_a_crash_is_a_failed_result_and_leaves_no_process(tmp_path, crash, jobs):
    write_model(MODEL.format(when=ANALYSING, fault=CRASHES[crash]))
    assert command("build", tmp_path, "--jobs", jobs) == 1
    assert published(tmp_path).one(analysis="partial_dependence")["verdict"] == "failed"
    assert published(tmp_path).one("auc")["value"] > 0.6
    assert_no_process_is_left()


def test_a_crash_while_the_model_is_examined_is_not_taken_for_an_answer(tmp_path, capsys):
    write_model(MODEL.format(when="(frame['amount'] % 1).any()", fault=CRASHES["segfault"]))
    assert command("build", tmp_path) == 1
    assert "The model 'm': it ended the process of its environment. Segmentation" in capsys.readouterr().err
    assert_no_process_is_left()


def test_a_killed_build_leaves_no_process_though_the_model_is_in_compiled_code():
    hang = "pathlib.Path('stuck').touch(); ctypes.PyDLL(None).sleep(600)"
    write_model(MODEL.format(when=ANALYSING, fault=hang))
    build = subprocess.Popen([sys.executable, "-m", "auditfolio", "build", "--jobs", "2"])
    while not Path("stuck").exists() and build.poll() is None:
        time.sleep(0.05)
    build.kill()
    assert build.wait() == -signal.SIGKILL
    assert_no_process_is_left()


@pytest.mark.parametrize(
    ("code", "environment", "message"),
    [
        ("", "nowhere", "nowhere does not exist"),
        ("", ".", "holds no Python interpreter"),
        ("", "table.csv", "cannot be run"),
        ("", "true", "not a working Python"),
        ("import no_such_library", sys.executable, "Install it in the model's environment"),
        ("def model(rows): return rows['debt']", sys.executable, "it raised KeyError("),
    ],
)
def test_mistakes_get_a_message_that_names_the_cause(tmp_path, capsys, code, environment, message):
    write_model(code, environment)
    assert command("build", tmp_path) == 2
    assert message in capsys.readouterr().err


def test_an_error_there_quotes_no_cell_in_ci(tmp_path, capfd, monkeypatch):
    monkeypatch.setenv("CI", "true")
    write_model(
        "import warnings\ndef model(rows):\n warnings.warn('SECRET')\n raise ValueError('SEC' + 'RET')"
    )
    assert command("build", tmp_path) == 2
    output = str(capfd.readouterr())
    assert "ValueError" in output and "SECRET" not in output


def test_a_model_that_differs_each_time_it_is_opened_gives_no_results(tmp_path):
    write_model(
        "import random\nscale = 6000 + 4000 * random.random()\ndef model(rows): return rows.amount / scale"
    )
    assert command("build", tmp_path) == 1
    assert published(tmp_path).one(analysis="partial_dependence")["verdict"] == "failed"


def test_check_sees_that_the_models_code_has_changed(tmp_path, capsys):
    write_model("def model(rows): return rows.amount / 8000", analyses=["performance"])
    with Path("audit.yml").open("a") as study:
        study.write("gates: [{analysis: performance, metric: auc, min: 0.5}]")
    assert command("build", tmp_path) == 0 and main(["check"]) == 0
    Path("scoring.py").write_text("def model(rows): return 1 - rows.amount / 8000")
    assert main(["check"]) == 2 and "scoring.py changed" in capsys.readouterr().err


def round_trip(value):
    stream = io.BytesIO()
    transport.send(stream, transport.encode(value))
    stream.seek(0)
    message = transport.receive(stream)
    names = [argument for _, argument, _ in pickletools.genops(message) if isinstance(argument, str)]
    assert not any(name.startswith(("numpy", "pandas")) for name in names)
    return transport.decode(message)


@given(arrays(scalar_dtypes(), array_shapes(min_side=0)), st.booleans())
def test_any_array_travels_unchanged(array, transposed):
    array = array.T if transposed else array
    arrived = round_trip(array)
    assert (arrived.dtype, arrived.shape, arrived.tobytes()) == (array.dtype, array.shape, array.tobytes())


def test_every_type_of_column_travels_unchanged():
    dates = pd.to_datetime(["2024-03-31 00:30", None, "2024-10-27 12:00"])
    frame = pd.DataFrame(
        {
            "float": np.array([1.5, np.nan, np.inf], "float32"),
            "bool": [True, False, True],
            "text": ["a", None, "nan"],
            "mixed": pd.Series([1, "1", None], dtype=object),
            "nullable": pd.array([1, None, 2**60], "Int64"),
            "flag": pd.array([True, None, False], "boolean"),
            "string": pd.array(["a", None, ""], "string"),
            "ordered": pd.Categorical(["low", None, "high"], ["low", "mid", "high"], ordered=True),
            "codes": pd.Categorical([12, 36, 12]),
            "bands": pd.cut([1, 5, 9], [0, 3, 10]),
            "date": dates,
            "zoned": dates.tz_localize("Europe/London"),
            "day": [datetime.date(2024, 1, 1)] * 3,
            7: [1, 2, 3],
        }
    )
    pd.testing.assert_frame_equal(round_trip(frame), frame)
