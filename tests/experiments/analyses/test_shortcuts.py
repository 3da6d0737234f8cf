import numpy as np
import pandas as pd
import pytest

from support import analyse, loan_risk, loans

TABLE = loans(4000)
NOISE = np.random.default_rng(1).normal(size=len(TABLE))
SOME = (TABLE.y == 0) & (NOISE > 1.3)


def suspects(table):
    found = analyse("shortcuts", table, on_table=True, sensitive=["sex"]).where(verdict="suspect")
    return [(item.flat().get("kind", item.metric), item.feature, item.group) for item in found]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (TABLE, []),
        (TABLE.assign(fee=TABLE.y * 4 + NOISE), [("column", "fee", None)]),
        (
            TABLE.assign(fee=NOISE.clip(max=1.3)).assign(fee=lambda t: t.fee.mask(SOME)),
            [("missingness", "fee", "(missing)")],
        ),
        (TABLE.assign(job=TABLE.job.mask(SOME, "closed")), [("category", "job", "closed")]),
        (TABLE.assign(code=(TABLE.age % 9 * 2).mask(SOME, 11)), [("category", "code", "11")]),
        (TABLE.sort_values("y"), [("row_order", None, None)]),
        (pd.concat([TABLE, TABLE[:800]]), [("duplicates", None, None)]),
        (TABLE.assign(height=165 + 13 * (TABLE.sex == "M") + 7 * NOISE), [("proxy", "height", "M")]),
    ],
    ids=["clean", "column", "gap", "level", "code", "order", "duplicates", "proxy"],
)
def test_what_is_planted_is_found_and_nothing_else(table, expected):
    assert suspects(table) == expected


@pytest.mark.xdist_group("shap")
def test_a_gap_is_laid_at_the_feature_that_carries_it():
    table = TABLE.assign(tall=(TABLE.sex == "M").astype(int))
    found = analyse(
        "shortcuts",
        table,
        lambda frame: 0.3 * frame.tall + 0.5 * loan_risk(frame),
        sensitive=["sex"],
        features=list(table.drop(columns="y")),
    )
    assert found.one("carries", feature="tall").value == pytest.approx(0.3)
    assert found.one("carries", feature="sex").value == pytest.approx(0)
    assert found.one("auc_lost", feature="age").value == 0 < found.one("auc_lost", feature="amount").low
