"""An analysis that treats families of tasks differently must have an entry for each that it can meet."""

from importlib import import_module

import pytest

from auditfolio.specs.registry import ANALYSES
from auditfolio.specs.tasks import TASK_SPECS

# The table, and the families that its analysis suits but never looks up in it.
TABLES = [
    ("baselines", "COMPARISONS", set()),
    ("errors.families", "FAMILIES", set()),
    ("fairness.families", "FAMILIES", {"multiclass"}),
    ("performance", "RUNS", set()),
    ("performance.overfitting.families", "FAMILIES", {"multiclass", "no_outcome"}),
    ("robustness", "FAMILIES", set()),
    ("shortcuts.leaks", "SEARCHES", {"no_outcome"}),
    ("shortcuts.lift", "MEASURES", {"no_outcome"}),
    ("slices.families", "FAMILIES", set()),
    ("stability.families", "FAMILIES", set()),
]


@pytest.mark.parametrize(("module", "name", "unused"), TABLES)
def test_a_table_covers_the_tasks_of_its_analysis(module, name, unused):
    table = getattr(import_module(f"auditfolio.experiments.analyses.{module}"), name)
    tasks = ANALYSES[module.split(".")[0]].tasks
    assert set(table) == {TASK_SPECS[task].family for task in tasks} - unused
