"""A misspelt query of an analysis's findings is an error, and does not read as "nothing found"."""

from pathlib import Path

import pytest

from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.results import ANY, load_results

STORED = Path(__file__).parents[1] / "format_1/artifacts"


@pytest.fixture(scope="module")
def fairness():
    return load_results(STORED, read_manifest(STORED / "manifest.json").domains[0])["fairness"]


@pytest.mark.parametrize("method", ["find", "one"])
@pytest.mark.parametrize(
    ("metric", "fields", "message"),
    [
        ("group_fairnes", {}, "no metric 'group_fairnes'"),
        ("group_fairness", {"verdcit": "disparity"}, "no field 'verdcit'"),
        ("group_fairness", {"verdcit": None}, "no field 'verdcit'"),
        # Another metric of the analysis has this field, and another analysis this verdict.
        ("group_fairness", {"to_positive": ANY}, "no field 'to_positive'"),
        ("group_fairness", {"verdict": "drifted"}, "no verdict 'drifted'"),
        ("group_fairness", {"verdict": "disparty"}, "no verdict 'disparty'"),
    ],
)
def test_a_misspelt_query_raises(fairness, method, metric, fields, message):
    with pytest.raises(KeyError, match=message):
        getattr(fairness, method)(metric, **fields)


def test_a_field_need_belong_to_only_one_of_the_metrics_and_of_its_kinds_of_detail(fairness):
    tests = fairness.find("group_fairness", rate=ANY)
    assert tests and fairness.find("selection_rate", "group_fairness", rate=ANY) == tests


def test_a_declared_verdict_may_match_nothing(fairness):
    assert fairness.find("group_fairness", verdict="permitted") == []
    assert fairness.find("group_fairness", verdict=ANY) and fairness.find("selection_rate", verdict=None)
