import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.experiments.data.selection.split import TEST, split
from support import loans, opened


@given(st.integers(0, 1000), st.integers(20, 500))
def test_a_person_stays_on_one_side(seed, count):
    rng = np.random.default_rng(seed)
    people = rng.integers(count, size=1000)
    parts = split(people % 5 == 0, people, None, seed)
    assert len(set(zip(people, parts, strict=True))) == len(set(people))
    assert len(set(people[parts == TEST])) == pytest.approx(len(set(people)) / 4, abs=1)


def test_held_out_rows_keep_the_base_rate():
    table = loans()
    assert opened(table).dataset.test.y.mean() == pytest.approx(table.y.mean(), abs=0.005)


def test_people_in_the_test_data_are_not_trained_on():
    table = loans().assign(person=range(1200))
    counts = opened(table.iloc[:1000], test_data=table.iloc[900:], id="person").card.counts
    assert (counts.train + counts.validation, counts.test, sum(counts.left_out.values())) == (900, 300, 100)
