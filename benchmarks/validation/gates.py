"""How often the default gates pass: seldom for a gross fault, and usually for a sound study."""

import contextlib
import importlib.util
import io
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from auditfolio.cli import main
from auditfolio.gates import Gate, evaluate
from auditfolio.results.artifacts import read_manifest
from benchmarks.validation import shortcuts_image, shortcuts_text
from benchmarks.validation.audits import Trial, found, opened

FAIRNESS = Gate(analysis="fairness", verdict="disparity")
GROUP_SIZES = (10, 20, 30, 50, 100, 200, 500, 1000)
# The selection rates of the better-treated group. The other group's rate is half of each.
BETTER_RATES = (0.06, 0.3, 0.9)
# The size of a reference group that is far larger than the group under test.
LARGE = 2000
# Two groups of 1,000 people, on whom the models are judged.
HELD_OUT = 2000


def passes_fairness(sizes: tuple[int, int], rates: tuple[float, float], seed: int) -> bool:
    """Whether recorded decisions, drawn at these rates for two groups, pass the default gate."""
    rng = np.random.default_rng([seed, *sizes, *(round(1000 * rate) for rate in rates)])
    selected = rng.random(sum(sizes)) < np.repeat(rates, sizes)
    table = pd.DataFrame({"group": np.repeat(["A", "B"], sizes), "score": np.where(selected, "yes", "no")})
    audit = opened(table, {}, seed, column="decisions", target={"positive_is": "good"}, sensitive=["group"])
    findings = [finding.flat() for finding in found(audit, "vendor", "fairness")]
    return evaluate(FAIRNESS, findings, {"d": audit.domain.due}).status == "passed"


def half_the_rate(seed: int) -> Iterator[Trial]:
    for size in GROUP_SIZES:
        for rate in BETTER_RATES:
            for sizes in ((size, size), (size, LARGE), (LARGE, size)):
                passed = passes_fairness(sizes, (rate / 2, rate), seed)
                yield f"false pass: a group of {size:,}", passed
                yield f"false pass: {rate / 2:.0%} of {sizes[0]:,} against {rate:.0%} of {sizes[1]:,}", passed


def equal_rates(seed: int) -> Iterator[Trial]:
    for size in (200, 500, 1000):
        yield f"passes: 30% of {size:,} in each group", passes_fairness((size, size), (0.3, 0.3), seed)


def _people(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    table = pd.DataFrame(rng.normal(size=(rows, 3)).round(3), columns=["a", "b", "c"])
    return table.assign(sex=rng.choice(["F", "M"], rows))


def binary(rows: int, rng: np.random.Generator) -> pd.DataFrame:
    table = _people(rows, rng)
    probability = expit(table.a + 0.7 * table.b + 0.5 * table.c - 0.7)
    return table.assign(y=(rng.random(rows) < probability).astype(int), p=probability.round(4))


def regression(rng: np.random.Generator) -> pd.DataFrame:
    table = _people(HELD_OUT, rng)
    expected = np.exp(10 + 0.3 * table.a + 0.2 * table.b)
    return table.assign(y=(expected * rng.lognormal(0, 0.25, HELD_OUT)).round(), p=expected.round())


def multiclass(rng: np.random.Generator) -> pd.DataFrame:
    table = _people(HELD_OUT, rng)
    probabilities = softmax(1.2 * table[["a", "b", "c"]].to_numpy(), axis=1)
    drawn = (rng.random((HELD_OUT, 1)) > probabilities.cumsum(1)).sum(1)
    classes = np.array(["A", "B", "C"])
    return table.assign(y=classes[drawn], picked=classes[probabilities.argmax(1)])


def texts(rng: np.random.Generator, has_pronouns: bool) -> pd.DataFrame:
    """Reviews whose pronouns, if they have any, say nothing of the outcome."""
    table = shortcuts_text.reviews(shortcuts_text.Plant(0, 0), rng)
    if has_pronouns:
        pronouns = rng.choice(["he said this to a friend", "she said that to the owner"], len(table))
        table["text"] = table["text"] + " " + pronouns
    return table


def images(rng: np.random.Generator) -> pd.DataFrame:
    return shortcuts_image.drawn(shortcuts_image.ABSENT, False, int(rng.integers(2**31)))[0]


def default_gates(
    make: Callable[[np.random.Generator], pd.DataFrame], options: str, seed: int
) -> Iterator[Trial]:
    """Runs `init` and `run` on a sound table, as a user would, and reads the gates' results."""
    table = make(np.random.default_rng(seed))
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
        _short_training("image" in table),
    ):
        assert main(["init", _saved(table), *options.split()]) == 0
        study = Path("audit.yml").read_text(encoding="utf-8")
        gated = [
            name
            for name in ("performance", "fairness", "shortcuts", "swaps")
            if f"  - {{analysis: {name}" in study
        ]
        assert main(["run", "--jobs", "1", *(f"--analysis={name}" for name in gated)]) == 0
        results = read_manifest(Path("build/artifacts/manifest.json")).gate_results
    yield "passes every gate", all(result.status == "passed" for result in results)
    for result in results:
        yield f"passes: {result.gate}", result.status == "passed"


def _saved(table: pd.DataFrame) -> str:
    if "image" in table:
        np.savez("images.npz", images=np.stack(table["image"].tolist()), labels=table["y"].to_numpy())
        return "images.npz"
    table.to_csv("table.csv", index=False)
    return "table.csv"


def _short_training(is_for_images: bool) -> contextlib.AbstractContextManager[Any]:
    if not is_for_images:
        return contextlib.nullcontext()
    steps = shortcuts_image.STEPS
    return mock.patch.multiple(
        "auditfolio.experiments.models.trained.cnn", FEWEST_STEPS=steps, MOST_STEPS=steps
    )


FAIR = "--target y --positive-is good --sensitive sex"
SOUND: dict[str, tuple[Callable[[np.random.Generator], pd.DataFrame], str]] = {
    "sound scores": (partial(binary, HELD_OUT), f"{FAIR} --scores p"),
    "a sound trained model": (
        partial(binary, 4 * HELD_OUT),
        f"{FAIR} --set models=[lightgbm] --set exclude=[p]",
    ),
    "a sound regression": (regression, f"{FAIR} --task regression --scores p"),
    "sound classes": (multiclass, f"{FAIR} --task multiclass --decision picked --positive A"),
    "sound texts": (partial(texts, has_pronouns=True), "--target y --text text"),
    "sound texts with no gendered words": (partial(texts, has_pronouns=False), "--target y --text text"),
}
if importlib.util.find_spec("torch"):
    SOUND["sound images"] = (images, "--positive-is bad --positive 1")
TRIALS = {"half the rate": half_the_rate, "equal rates": equal_rates} | {
    name: partial(default_gates, *arguments) for name, arguments in SOUND.items()
}
