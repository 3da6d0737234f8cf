"""`auditfolio explain` stops on inputs that have clearly shifted, and on no others."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.experiments.data.column import Column
from auditfolio.experiments.reasons.drift import ALPHA_TO_STOP, Sample, find_shift
from support import command, loan_risk, loans, supplied, write_study

NUMBER = Column("x", "number")
CATEGORY = Column("x", "category", levels=("a", "b", "c"), common=(0, 1, 2))
POPULATIONS = {
    "skewed": lambda rng, size: rng.lognormal(10, 0.6, size),
    "narrow": lambda rng, size: rng.normal(700, 20, size),
    "negative": lambda rng, size: -rng.uniform(7000, 25000, size),
    "heaped": lambda rng, size: rng.choice([5000.0, 10000, 20000], size, p=[0.2, 0.6, 0.2]),
    "mostly zero": lambda rng, size: rng.lognormal(8, 0.5, size) * (rng.random(size) < 0.15),
}


def independent(values):
    return Sample(np.asarray(values, float), np.arange(len(values)))


def stops(new, audited, column=NUMBER):
    shift = find_shift(column, independent(new), independent(audited))
    return shift is not None and shift.p_value < ALPHA_TO_STOP


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("factor", [1 / 12, 0.5, 2, 12])
def test_a_changed_unit_is_found(population, factor):
    rng = np.random.default_rng(0)
    draw = POPULATIONS[population]
    assert stops(factor * draw(rng, 500), draw(rng, 2000))


@given(
    population=st.sampled_from(list(POPULATIONS)),
    factor=st.sampled_from([0.9, 1, 1.05, 1.1]),
    size=st.sampled_from([0, 1, 5, 12, 50, 1000, 50_000]),
    seed=st.integers(0, 2**16),
)
def test_a_fresh_sample_with_mild_inflation_passes(population, factor, size, seed):
    rng = np.random.default_rng(seed)
    draw = POPULATIONS[population]
    assert not stops(factor * draw(rng, size), draw(rng, 1000))


def test_the_distance_is_what_remains_after_the_tolerated_factor():
    """Uniform values up to 2 against those up to 1.15 differ by 1 - 1.15 / 2."""
    audited = np.linspace(0, 1, 1001)
    shift = find_shift(NUMBER, independent(2.02 * audited), independent(audited))
    assert "much higher" in shift.description and "distance 0.43" in shift.description


def test_few_people_prove_nothing_however_many_rows_they_have():
    audited = independent(np.arange(1, 1001))
    values = np.repeat([1.0, 2, 3, 4, 5], 100)
    assert find_shift(NUMBER, Sample(values, np.repeat(np.arange(5), 100)), audited) is None
    assert find_shift(NUMBER, independent(values), audited)


@pytest.mark.parametrize("column", [CATEGORY, NUMBER])
def test_swapped_codes_are_found_and_a_changed_mix_is_not(column):
    audited = np.repeat([0, 1], [900, 100])
    assert stops(1 - audited, audited, column)
    assert not stops(np.repeat([0, 1], [600, 400]), audited, column)


def test_many_small_categories_give_no_false_alarm():
    rng = np.random.default_rng(0)
    assert not stops(rng.integers(0, 2000, 300), rng.integers(0, 2000, 1000), CATEGORY)


def explain(folder, rows, *options):
    rows.to_csv(folder / "new.csv", index=False)
    (folder / "reasons.csv").unlink(missing_ok=True)
    paths = ["--to", str(folder / "reasons.csv"), "--rows", str(folder / "new.csv")]
    return command("explain", folder, *paths, *options)


@pytest.fixture(params=["supplied", "gam"])
def study(tmp_path, request):
    write_study(tmp_path, loans(), models=[supplied(loan_risk) if request.param == "supplied" else "gam"])
    return tmp_path


def test_halved_incomes_stop_it_until_they_are_allowed(study, capsys):
    halved = loans(300, seed=1).assign(income=lambda rows: rows.income / 2)
    assert explain(study, halved) == 2
    error = capsys.readouterr().err
    assert "'income' has much lower values" in error and error.endswith('add --allow "income".\n')
    assert not (study / "reasons.csv").exists()
    assert explain(study, halved, "--allow", "income") == 0
    assert "Warning: 'income' has much lower values" in capsys.readouterr().err
    assert explain(study, halved[:5]) == 0


def test_swapped_columns_stop_it(tmp_path, capsys):
    def applicants(seed):
        return loans(600, seed).assign(rent=lambda rows: rows.age / 2)

    write_study(tmp_path, applicants(0), models=["gam"])
    assert explain(tmp_path, applicants(1).rename(columns={"income": "rent", "rent": "income"})) == 2
    assert "'income'" in capsys.readouterr().err


def test_a_list_of_refused_applicants_is_compared_with_the_refused(study, capsys):
    applicants = loans(2000, seed=1)
    assert explain(study, applicants) == 0
    refused = applicants.iloc[pd.read_csv(study / "reasons.csv").row - 1]
    assert explain(study, refused) == 0
    assert "Warning" not in capsys.readouterr().err
    assert explain(study, refused.assign(income=refused.income / 2)) == 2


def test_a_weighted_table_stands_for_its_population(tmp_path):
    population = loans(6000)
    weights = np.where(population.income < 25, 1, 10)
    sampled = population.assign(w=weights)[population.index % weights == 0]
    write_study(tmp_path, sampled, models=[supplied(loan_risk)], weights="w")
    assert explain(tmp_path, loans(500, seed=1)) == 0


def test_a_public_log_gets_no_cell(study, capsys, monkeypatch):
    monkeypatch.setenv("CI", "true")
    shifted = loans(300, seed=1).assign(income=lambda rows: rows.income / 2, job="none")
    assert explain(study, shifted) == 2
    error = capsys.readouterr().err
    assert error.count("(not shown in CI)") == 2 and "none" not in error
    assert f"{shifted.income.median():.6g}" not in error
