from itertools import combinations

import numpy as np
import pytest
from scipy.optimize import linprog

from auditfolio.experiments.data.design import Design
from auditfolio.experiments.privacy.accounts import Accounts
from auditfolio.experiments.privacy.cells import Cells
from auditfolio.experiments.privacy.ledger import Ledger


def ledger_of(people):
    """With a cell for each row."""
    return Ledger.empty(Cells.of(people).split(np.arange(len(people))))


def first(count, rows=100):
    return np.arange(rows) < count


def exposes(sums, people):
    """By brute force: a combination lies on some people alone if the rank falls without their rows."""
    everyone, rank = np.unique(people), np.linalg.matrix_rank(sums)
    others = np.array([~np.isin(people, group) for group in combinations(everyone, 9)])
    return bool((np.linalg.matrix_rank(sums * others[:, None, :]) < rank).any())


@pytest.mark.parametrize("seed", range(12))
def test_nothing_that_is_admitted_exposes_a_small_group(seed):
    rng = np.random.default_rng(seed)
    people = np.concatenate([np.arange(13), rng.integers(13, size=seed % 3 * 15)])
    ledger, admitted, refused = ledger_of(people), [], 0
    for _ in range(40):
        vector = (rng.random(len(people)) < rng.choice([0.6, 0.9, 1])) * rng.choice([1, 1, -1], len(people))
        if extended := ledger.admit([vector], try_hard=seed % 2):
            ledger, admitted = extended, [*admitted, vector]
        refused += extended is None
    assert admitted and refused
    assert not exposes(np.array(admitted, float), people)


def test_trying_hard_admits_more_and_still_no_neighbour_of_a_set():
    rng, ledgers = np.random.default_rng(0), dict.fromkeys((False, True), ledger_of(np.arange(120)))
    sets = rng.random((40, 120)) < 0.3
    for vector in sets:
        ledgers = {hard: ledger.admit([vector], hard) or ledger for hard, ledger in ledgers.items()}
    assert len(ledgers[True]) > len(ledgers[False])
    for differing in range(1, 10):
        assert ledgers[True].admit([sets[0] ^ first(differing, 120)], try_hard=True) is None


def least_mass(sums, row):
    """By linear programming: the least sum of the 9 largest |g| among vectors g with sums @ g = sums[:, row].

    The variables are g, a level t, and each entry's excess over t.
    """
    n = sums.shape[1]
    excess = np.hstack([-np.ones((n, 1)), -np.eye(n)])
    return linprog(
        np.r_[np.zeros(n), 9, np.ones(n)],
        np.block([[np.eye(n), excess], [-np.eye(n), excess]]),
        np.zeros(2 * n),
        np.hstack([sums, np.zeros((len(sums), n + 1))]),
        sums[:, row],
        [(None, None)] * n + [(0, None)] * (n + 1),
    ).fun


def test_the_running_bound_on_a_flattened_cell_is_never_under_the_true_least_mass():
    rng = np.random.default_rng(0)
    ledger, checks = ledger_of(np.arange(120)), 0
    for vector in rng.random((30, 120)) < 0.3:
        ledger = ledger.admit([vector], try_hard=True) or ledger
        for row in list(ledger.flattened)[:3]:
            assert least_mass(ledger.sums.toarray(), row) <= ledger.mass[row] + 1e-7 < 1
            checks += 1
    assert checks > 20


@pytest.mark.parametrize(("size", "safe"), [(1, False), (9, False), (10, True), (90, True), (91, False)])
def test_a_set_and_the_rest_need_ten_people_each(size, safe):
    total = ledger_of(np.arange(100)).admit([first(100)])
    assert (total.admit([first(size)]) is not None) == safe


def test_people_are_counted_and_not_rows():
    people = np.arange(600) // 20
    total = ledger_of(people).admit([first(600, 600)])
    assert total.admit([people < 9]) is None
    assert total.admit([(people < 10) & (np.arange(600) % 20 == 0)])


def test_a_leak_through_three_sets_is_refused_and_all_or_none_are_entered():
    rows = np.arange(100)
    ledger = ledger_of(rows).admit([rows < 30, (rows >= 30) & (rows < 60)])
    assert ledger.admit([rows >= 80, rows < 63]) is None
    assert len(ledger) == 2 and ledger.admit([rows < 60]) is ledger


def test_finer_cells_keep_what_was_entered():
    rows = np.arange(100)
    cells = Cells.of(rows).split(rows < 50)
    ledger = Ledger.empty(cells).admit([(rows < 50)[cells.example]])
    finer = cells.split(rows < 47, rows < 30)
    assert ledger.on(finer).admit([(rows < 47)[finer.example]]) is None
    assert ledger.on(finer).admit([(rows < 30)[finer.example]])


def test_the_fewest_people_are_set_aside_and_never_much_over_a_quarter():
    rows, everyone = np.arange(1000), [first(1000, 1000)]
    accounts = Accounts(Design(rows))
    accounts.distinguish(rows < 1, rows < 11, rows < 12)
    assert accounts.release(accounts.whole(rows), everyone).set_aside == 0
    assert 9 <= accounts.branch().release(accounts.whole(rows[1:]), everyone).set_aside < 20
    assert accounts.release(accounts.whole(rows[:12]), everyone).set_aside == 0
    assert accounts.release(accounts.whole(rows[:11]), everyone) is None
