"""Any table and study give a site or exit 2: never a traceback, and never a failed analysis.

Each test also requires that some inputs are accepted, so that refusing everything cannot pass.
"""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from auditfolio.study import Domain
from support import command, published, write_study

pytestmark = pytest.mark.xdist_group("dowhy")
EXAMPLES = int(os.environ.get("EXAMPLES", "10"))
KINDS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "huge": lambda rng, n: rng.lognormal(0, 8, n),
    "count": lambda rng, n: rng.poisson(0.3, n),
    "almost constant": lambda rng, n: np.arange(n) < 3,
    "mostly empty": lambda rng, n: np.where(rng.random(n) < 0.9, np.nan, rng.integers(5, size=n)),
    "empty": lambda rng, n: np.full(n, np.nan),
    "words": lambda rng, n: rng.choice(["a", "B", "", "unknown", "x × y", "{0}"], n),
    "many words": lambda rng, n: np.char.add("w", rng.zipf(1.5, n).astype(str)),
    "dates": lambda rng, n: pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D"),
}
ODD = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 2)
    | st.sampled_from(["", "a", "y", "a -> b", ".", "x:y", "nan"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["a", "name", "column", "by", "to"]), inner, max_size=2)
    ),
    max_leaves=4,
)


def build(table, **domain):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_study(folder, table, **domain)
        status = command("build", folder)
        assert status == 2 or (status == 0 and published(folder))
        return status


def test_any_table():
    statuses = [build_random_table(seed) for seed in range(EXAMPLES)]
    assert statuses.count(0) >= EXAMPLES / 4


def build_random_table(seed):
    rng = np.random.default_rng(seed)
    rows, kinds = rng.choice([40, 130, 700]), rng.choice(list(KINDS), 3)
    table = pd.DataFrame({name: KINDS[kind](rng, rows) for name, kind in zip("abc", kinds, strict=True)})
    table = table.assign(
        y=rng.random(rows) < rng.choice([0.1, 0.5]), who=rng.integers(rows // rng.choice([1, 8]), size=rows)
    )
    table["score"] = (rng.random(rows) * rng.choice([0, 1, 1, 900])).round(rng.choice([0, 3]))
    options = {
        "id": "who",
        "features": ["a", "b", "c"],
        "sensitive": {"a": {"bands": [0]} if kinds[0] in ("normal", "huge") else {}},
        "graph": ["a -> b -> c", "c -> y"],
        "errors": [
            {"kind": "false_positive", "treatment": "b"} | ({"treated": "a"} if kinds[1] == "words" else {})
        ],
        "actions": {"c": {}},
        "publish": {"rows": bool(rng.integers(2)), "model": bool(rng.integers(2))},
    }
    models = [
        ["lightgbm", "svm"],
        ["xgboost"],
        ["gam", "rules"],
        [{"name": "v", "scores": "score", "threshold": 0.5}],
    ]
    chosen = {key: value for key, value in options.items() if rng.random() < 0.75}
    return build(table, models=models[rng.integers(4)], effort={"rows": 40}, **chosen)


@settings(max_examples=15 * EXAMPLES)
@given(st.sampled_from(list(Domain.model_fields)), ODD, st.just((0, 2)))
@example("title", "a", (0,))
@example("exclude", ["a"], (0,))
@example("exclude", {"by": 1}, (2,))
def test_any_value_for_any_setting(key, value, allowed_statuses):
    table = pd.DataFrame(
        {"a": np.arange(60) % 7, "b": ["p", "q"] * 30, "s": np.arange(60) / 60, "y": [0, 0, 1] * 20}
    )
    domain = {"models": [{"name": "v", "scores": "s"}], "analyses": ["performance"]}
    with tempfile.TemporaryDirectory() as scratch:
        write_study(
            Path(scratch),
            table,
            **domain | {key: value},
        )
        assert command("run", Path(scratch), "--model", "v") in allowed_statuses


@settings(max_examples=15 * EXAMPLES)
@given(
    st.lists(
        st.sampled_from(
            ["y", "s", ",", ";", "\n", "\n0,1,0.5", "\n1,a,0.2", '"', " ", "Total", "\t", "é", "\0"]
        )
    ),
    st.just((0, 2)),
)
@example(["\n0,1,0.5", "\n1,a,0.2"] * 30, (0,))
def test_any_text_as_a_table(pieces, allowed_statuses):
    with tempfile.TemporaryDirectory() as scratch:
        write_study(
            Path(scratch),
            "y,a,s" + "".join(pieces),
            models=[{"name": "v", "scores": "s"}],
            analyses=["performance"],
        )
        assert command("run", Path(scratch)) in allowed_statuses
