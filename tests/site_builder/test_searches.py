"""A search that finds nothing says what it could have found."""

import numpy as np
from test_claims import pages, published, scored, text

from support import command, loan_risk, loans, supplied, write_study

LEAK_GATE = {"gates": [{"analysis": "shortcuts", "metric": "leak", "verdict": "suspect"}]}


def test_a_search_of_few_rows_does_not_read_as_clean(tmp_path):
    home, page = pages(tmp_path, scored(800), "slices")
    points = round(100 * published(tmp_path).one("detectable_excess")["value"])
    assert f"subgroup? inconclusive could miss under {points} points" in home
    assert "It is not known whether" in page and f"raised by {points} points" in page


def test_scores_that_are_no_probabilities_predict_nothing(tmp_path):
    table = scored(4000, ward=["a", "b", "c", "d"] * 1000)
    table = table.assign(y=table.y ^ (table.ward == "a"), score=300 + 500 * table.score)
    write_study(
        tmp_path, table, models=[{"name": "m", "scores": "score", "threshold": 550}], analyses=["slices"]
    )
    assert command("run", tmp_path) == 0
    stated = published(tmp_path).where("error_rate")[0]["text"]
    home, page = text(tmp_path, "index", "results/d/slices")
    assert all("with like scores" in part and "scores predict" not in part for part in (stated, home, page))


def test_a_leak_that_no_model_reads_is_no_headline_and_passes_the_gate(tmp_path):
    table = loans().assign(fee=lambda table: table.y * 9 + np.random.default_rng(0).random(len(table)))
    domain = {"models": [supplied(loan_risk)], "features": ["income", "amount", "job", "fee"]}
    write_study(tmp_path, table, LEAK_GATE, analyses=["shortcuts"], **domain)
    assert command("build", tmp_path) == 0 and command("check", tmp_path) == 0
    home, page = text(tmp_path, "index", "results/d/shortcuts")
    assert "gives the outcome away" not in home and "No audited model reads it" in page
