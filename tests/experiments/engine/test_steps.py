"""Slow steps of an analysis, whose batches are shared among the workers."""

import json
import os
import shutil

import pytest
import yaml
from clusters import running_cluster
from media import blobs, reviews
from media_files import saved

from auditfolio.experiments import progress, steps
from auditfolio.experiments.steps import HandOver, Steps
from support import command, published

# Once a worker has called the model, every step there counts as slow. Each call records its process.
SCORING = """
import os
import traceback
import numpy as np

def record(inputs):
    from auditfolio.experiments import steps

    if os.getpid() != {parent}:
        steps.HAND_OVER_SECONDS = 0
        with open({log!r}, "a") as log:
            print(os.getpid(), file=log)

def glance(images):
    record(images)
    is_shared_out = any(frame.name == "run_batch" for frame in traceback.extract_stack())
    if is_shared_out and os.path.exists({trap!r}):
        raise ValueError
    return (6 * images[..., 24:72, 24:72].mean((1, 2, 3)) - 2.35).clip(0, 1)

def skim(texts):
    record(texts)
    return np.array([0.9 if "lovely" in text or "fresh" in text else 0.2 for text in texts])
"""


def write_media_study(folder, analyses, domains=("images", "texts")):
    """The images are large enough to fill several batches."""
    paths = {"log": str(folder / "calls.txt"), "trap": str(folder / "trap")}
    (folder / "scoring.py").write_text(SCORING.format(parent=os.getpid(), **paths))
    saved(blobs(150, side=96), folder).to_csv(folder / "scans.csv", index=False)
    reviews(300).to_csv(folder / "reviews.csv", index=False)
    usual = {"target": "y", "effort": {"rows": 200}, "analyses": analyses}
    entries = {
        "images": {
            "data": "scans.csv",
            "image": "image",
            "models": [{"name": "m", "python": "scoring:glance"}],
        },
        "texts": {"data": "reviews.csv", "text": "text", "models": [{"name": "m", "python": "scoring:skim"}]},
    }
    study = {"domains": {name: usual | entries[name] for name in domains}}
    (folder / "audit.yml").write_text(yaml.safe_dump(study))


def results(folder):
    """Return the findings, and the plots of all the artifacts."""
    artifacts = sorted((folder / "build" / "artifacts").glob("*/*/*.json"))
    return published(folder), [json.loads(path.read_text(encoding="utf-8")).get("plot") for path in artifacts]


def test_results_are_the_same_on_one_core_on_two_and_on_a_cluster(tmp_path):
    write_media_study(tmp_path, ["shortcuts", "robustness", "saliency", "word_attributions", "swaps"])
    assert command("build", tmp_path) == 0
    expected = results(tmp_path)
    assert {"region", "deletion", "corruption_flips", "mean_value", "word"} <= {
        each["metric"] for each in expected[0]
    }
    assert any(expected[1])
    shutil.rmtree(tmp_path / "build")
    assert command("build", tmp_path, "--jobs", "2") == 0
    assert results(tmp_path) == expected
    shutil.rmtree(tmp_path / "build")
    with running_cluster(tmp_path) as (address, _):
        assert command("build", tmp_path, "--scheduler", address) == 0
    assert results(tmp_path) == expected


def test_one_analysis_uses_both_workers(tmp_path):
    write_media_study(tmp_path, ["shortcuts"], ["images"])
    assert command("run", tmp_path, "--jobs", "2") == 0
    assert len(set((tmp_path / "calls.txt").read_text().split())) == 2


def test_a_batch_that_fails_fails_its_analysis_and_no_other(tmp_path, capsys):
    write_media_study(tmp_path, ["robustness", "performance"], ["images"])
    (tmp_path / "trap").touch()
    assert command("run", tmp_path, "--jobs", "2") != 0
    artifacts = (tmp_path / "build" / "artifacts").glob("*/*/*.json")
    statuses = {path.stem: json.loads(path.read_text(encoding="utf-8"))["status"] for path in artifacts}
    assert statuses == {"robustness": "failed", "performance": "ok"}
    assert capsys.readouterr().err.count("FAILED") == 1


def test_a_step_is_handed_over_only_if_it_is_slow_and_other_workers_exist(monkeypatch):
    assert Steps(may_hand_over=True).run("squares", lambda x: x * x, range(4)) == [0, 1, 4, 9]
    monkeypatch.setattr(steps, "HAND_OVER_SECONDS", -1)
    assert Steps().run("squares", lambda x: x * x, range(4)) == [0, 1, 4, 9]
    with pytest.raises(HandOver) as stop:
        Steps(may_hand_over=True).run("squares", lambda x: x * x, range(2, 6))
    assert (stop.value.name, stop.value.done, stop.value.total) == ("squares", [4], 4)


def test_a_worker_finds_a_later_step_without_repeating_an_earlier_one():
    worker = Steps(results={"first": [10, 20]})

    def analysis():
        total = sum(worker.run("first", lambda _: pytest.fail("repeated"), range(2)))
        worker.run("second", lambda x: total + x, range(3))
        pytest.fail("ran past the step")

    assert [worker.run_batch("second", index, analysis) for index in (2, 0)] == [32, 30]


def test_slow_work_reports_the_time_left_and_quick_work_is_silent(monkeypatch, capsys):
    now = [0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])

    def report(seconds_each):
        work = progress.Progress("scoring", 10)
        for _ in range(10):
            now[0] += seconds_each
            work.advance()
        return capsys.readouterr().err.splitlines()

    assert report(1) == []
    lines = report(20)
    assert lines[0] == "scoring: 10% done, about 3 min left"
    assert lines[-1] == "scoring: 90% done, about 20 s left"
