"""The pages on flaws speak of an amount in its units, and of classes once."""

import numpy as np
from test_claims import text

from support import AMOUNT, CLASSES, command, grades, prices, true_price, write_study

ANALYSES = ["shortcuts", "slices"]


def test_a_sum_is_one_leak_and_a_lean_says_which_way(tmp_path):
    table = prices(2000).assign(score=true_price, part=np.random.default_rng(3).normal(size=2000) * 50)
    table["y"] += 25 * (table.sex == "M")
    target, models = AMOUNT | {"label": "price", "unit": "euros"}, [{"name": "m", "scores": "score"}]
    write_study(
        tmp_path, table.assign(rest=table.y - table.part), target=target, models=models, analyses=ANALYSES
    )
    assert command("run", tmp_path) == 0
    home, shortcuts = text(tmp_path, "index", "results/d/shortcuts")
    assert home.count("“price” can be worked out exactly from “part” and “rest”") == 1
    assert (
        "1 possible leak" in shortcuts and "Where sex is M, m predicts 2" in home and "euros too low" in home
    )


def test_a_copy_of_the_class_is_listed_once(tmp_path):
    table = grades().assign(copy=lambda table: table.y, said=lambda table: table.y.shift(fill_value="A"))
    write_study(
        tmp_path, table, target=CLASSES, models=[{"name": "m", "decisions": "said"}], analyses=ANALYSES
    )
    assert command("run", tmp_path) == 0
    home, slices = text(tmp_path, "index", "results/d/slices")
    assert home.count("“copy” alone all but gives 3 classes") == 1 and "with the same decision" in slices
