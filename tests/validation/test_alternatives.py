from benchmarks.validation.alternatives import NARROWER
from support import validated


def test_alternatives_that_are_called_narrower_are_so():
    shares = validated("alternatives", ["two groups, a strong proxy", "three groups, the column read"], 2)
    assert shares[NARROWER] <= 0.05
    assert shares["some alternative is confirmed"] == 1
