"""A gross fault of a random kind in a random study must never pass the default gates."""

import contextlib
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from auditfolio.cli import main
from support import build_findings, command

CLASSES = np.array(["A", "B", "C"])
OPTIONS = {
    "scores": "--target y --scores p --threshold 0.5",
    "decisions": "--target y --decision p --positive-class 1",
    "no outcome": "--decision p --positive 1",
    "regression": "--target y --task regression --scores p",
    "classes": "--target y --task multiclass --decision p --positive A",
}


def sound_table(task, rows, share_of_women, rng):
    """A model `p` of an outcome `y`. Both follow from a skill that is the same in both sexes."""
    skill = rng.normal(size=rows)
    table = pd.DataFrame(
        {
            "x": (skill + rng.normal(size=rows)).round(3),
            "sex": np.where(rng.random(rows) < share_of_women, "F", "M"),
        }
    )
    if task == "regression":
        expected = np.exp(10 + 0.3 * skill)
        return table.assign(p=expected.round(), y=(expected * rng.lognormal(0, 0.2, rows)).round())
    if task == "classes":
        probabilities = softmax(1.5 * np.column_stack([skill, rng.normal(size=(rows, 2))]), axis=1)
        drawn = (rng.random((rows, 1)) > probabilities.cumsum(1)).sum(1)
        return table.assign(p=CLASSES[probabilities.argmax(1)], y=CLASSES[drawn])
    probability = expit(1.5 * skill - rng.uniform(0, 0.6))
    table["p"] = probability.round(4) if task == "scores" else (probability >= 0.5).astype(int)
    return table if task == "no outcome" else table.assign(y=(rng.random(rows) < probability).astype(int))


def unfavourable(table, task):
    return {"classes": "B", "regression": (0.75 * table.p).round(), "scores": table.p / 4}.get(task, 0)


def guesses(table, task, rng):
    return table.assign(p=rng.permutation(table.p))


def backwards(table, task, rng):
    if task == "classes":
        return table.assign(p=table.p.map({"A": "B", "B": "C", "C": "A"}))
    return table.assign(p=table.p.max() + table.p.min() - table.p)


def never_positive(table, task, rng):
    if task == "regression":
        return table.assign(p=table.p.mean())
    if task == "classes":
        return table.assign(p=table.p.replace("A", "B"))
    return table.assign(p=unfavourable(table, task))


def disparity(table, task, rng):
    """Half of the women get the unfavourable decision, whatever they deserve."""
    harmed = (table.sex == "F") & (rng.random(len(table)) < 0.5)
    return table.assign(p=table.p.mask(harmed, unfavourable(table, task)))


def disparity_in_a_small_group(table, task, rng):
    table = disparity(table, task, rng)
    return table[(table.sex == "M") | (table.groupby("sex").cumcount() < rng.integers(10, 60))]


def disparity_behind_an_outlier(table, task, rng):
    table = disparity(table, task, rng)
    table.loc[0, ["y", "p"]] = rng.choice([1e7, 1e9])
    return table


def barely_tested(table, task, rng):
    return table.head(rng.integers(24, 30))


def leak(table, task, rng):
    outcome = table.y.map({"A": 0, "B": 1, "C": 2}) if task == "classes" else table.y
    return table.assign(x=(outcome + rng.normal(0, 0.01 * outcome.std(), len(table))).round(3))


WITH_OUTCOME = [task for task in OPTIONS if task != "no outcome"]
FAULTS = [
    *((fault, task) for fault in (guesses, backwards, leak) for task in WITH_OUTCOME),
    *(
        (fault, task)
        for fault in (never_positive, disparity, disparity_in_a_small_group, barely_tested)
        for task in OPTIONS
    ),
    (disparity_behind_an_outlier, "regression"),
]


def checked(table, task):
    """The exit status of `check`, after `init` and a build of its gated analyses; or of a refusal."""
    with tempfile.TemporaryDirectory() as name, contextlib.chdir(name):
        table.to_csv("table.csv", index=False)
        analyses = "--set analyses=[performance,fairness,shortcuts]"
        options = f"{OPTIONS[task]} --positive-is good --sensitive sex {analyses}"
        if refused := main(["init", "table.csv", *options.split()]):
            return refused
        build_findings(Path(name))
        return command("check", Path(name))


@settings(max_examples=25)
@given(st.sampled_from(FAULTS), st.integers(4000, 7000), st.floats(0.35, 0.65), st.integers(0, 2**32))
@example((disparity_behind_an_outlier, "regression"), 4000, 0.5, 0)
def test_a_gross_fault_is_caught_and_the_same_study_passes_without_it(planted, rows, share_of_women, seed):
    fault, task = planted
    rng = np.random.default_rng(seed)
    table = sound_table(task, rows, share_of_women, rng)
    assert checked(table, task) == 0
    assert checked(fault(table.copy(), task, rng), task) in (1, 2)
