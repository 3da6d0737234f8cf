import numpy as np
import pytest

from support import analyse, loan_risk, loans

TABLE = loans(6000)
SLICE = (TABLE.job == "self-employed") & (TABLE.sex == "M")


def test_a_planted_slice_is_found():
    found = analyse("slices", TABLE.assign(y=TABLE.y.mask(SLICE, 1 - TABLE.y)), loan_risk)
    assert found.one("error_rate", verdict="weak").group == "job = self-employed and sex = M"


def test_a_clean_table_and_a_slice_that_is_merely_hard_raise_nothing():
    assert not analyse("slices", TABLE, loan_risk).where(verdict="weak")
    coin = np.random.default_rng(1).integers(2, size=len(TABLE))

    def honest(frame):
        return loan_risk(frame).mask((frame.job == "self-employed") & (frame.sex == "M"), 0.5)

    assert not analyse("slices", TABLE.assign(y=TABLE.y.mask(SLICE, coin)), honest).where(verdict="weak")


def test_performance_is_broken_down_by_groups_and_their_crossings():
    found = analyse("slices", TABLE, loan_risk, sensitive=["job", "sex"])
    wrong = (loan_risk(TABLE) >= 0.5) != TABLE.y
    assert found.one("group_error_rate", group="self-employed × M").value == pytest.approx(
        wrong[SLICE].mean()
    )
    assert len(found.where("group_auc")) == 3 + 2 + 6


def test_overconfidence_everywhere_is_reported():
    found = analyse("slices", TABLE, lambda frame: np.where(loan_risk(frame) >= 0.5, 0.99, 0.01))
    wrong = ((loan_risk(TABLE) >= 0.5) != TABLE.y).mean()
    assert found.one("error_rate_checks").detail.overall_excess == pytest.approx(wrong - 0.01)


def test_a_search_of_few_rows_is_inconclusive_and_more_rows_find_less():
    few, many = (analyse("slices", loans(n), loan_risk).one("detectable_excess") for n in (800, 12_000))
    assert (few.verdict, many.verdict) == ("inconclusive", None)
    # Beyond the margin of 2 points, the size falls about with the root of the rows.
    assert (few.value - 0.02) / (many.value - 0.02) == pytest.approx(15**0.5, rel=0.3)
    assert many.detail.share == pytest.approx(0.1, abs=0.011)
