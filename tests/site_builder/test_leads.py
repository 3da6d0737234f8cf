"""What a reader takes from the home page and the leads."""

import re

import numpy as np
import pandas as pd
import pytest
from reading import every_claim, published, text

from auditfolio.site_builder.text.words import IF_THE_GRAPH
from support import AMOUNT, CLASSES, NO_OUTCOME, command, grades, supplied, write_study

RNG = np.random.default_rng(0)
DAYS = pd.DataFrame({"day": pd.date_range("2011-01-01", "2012-12-31"), "x": RNG.normal(size=731)})
TREND, NOISE = np.linspace(0, 10, 731), RNG.normal(size=731)


class Remainder:
    """No linear model comes near it."""

    classes_ = np.array(list("ABC"))

    def predict_proba(self, frame):
        return 0.1 + 0.7 * np.eye(3)[np.asarray(frame).sum(axis=1).astype(int) % 3]


def built(folder, table, *names, study=None, **domain):
    write_study(folder, table, study, **domain)
    assert command("run", folder) == 0
    return text(folder, *(name if "/" not in name else f"results/d{name}" for name in names))


@pytest.mark.parametrize(
    ("trend", "split", "is_asked"),
    [(TREND, {}, True), (0, {}, False), (TREND, {"split": "day"}, False)],
    ids=["leans", "does not lean", "split by date"],
)
def test_a_model_that_leans_on_a_date_must_be_tested_on_later_rows(tmp_path, trend, split, is_asked):
    home, performance = built(
        tmp_path,
        DAYS.assign(y=trend + DAYS.x + NOISE),
        "index",
        "/performance",
        target=AMOUNT,
        models=["lightgbm"],
        features=["day", "x"],
        analyses=["performance", "shortcuts"],
        **split,
    )
    assert ("Errors on later rows may be far larger" in home.partition("Open questions")[2]) == is_asked
    assert ("Set “split”" in home) == ("Errors on later rows" in performance) == is_asked


@pytest.mark.parametrize(("shift", "said"), [(-2, "too low"), (2, "too high"), (0, None)])
def test_a_sure_and_sizeable_bias_is_told_first(tmp_path, shift, said):
    table = pd.DataFrame({"x": DAYS.x, "y": 10 * DAYS.x + NOISE, "score": 10 * DAYS.x + shift})
    models = [{"name": "m", "scores": "score"}]
    for page in built(
        tmp_path, table, "index", "/performance", target=AMOUNT, models=models, analyses=["performance"]
    ):
        told = re.search(r"The predictions of m are ([\d.]+) (too \w+) \(bias\)", page)
        assert (told and told[2]) == said
        assert not told or float(told[1]) == pytest.approx(2, abs=0.15)


def test_the_lead_of_lewis_names_the_feature_that_heads_its_chart(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(2, size=(3000, 4)), columns=list("abcy"))
    models = [
        supplied(lambda frame: 0.1 + 0.8 * frame.a * frame.c, "first"),
        supplied(lambda frame: 0.1 + 0.8 * frame.b, "second"),
    ]
    (page,) = built(tmp_path, table, "/lewis", models=models, graph=["a -> y", "b -> y"], analyses=["lewis"])
    assert re.search(
        r"“b” flips the most decisions in second. For second, 100[.0]*% of rows would get “y is 0” if “b” "
        "were “0”, but “y is 1” if it were “over 0”. This relies on the study",
        page,
    )
    assert "For first, “a” comes first. Every row was tested" in page
    (lead,) = (
        claim for results, claim in every_claim(tmp_path / "build/artifacts") if results.page == "lewis"
    )
    assert lead.shown["necessity_and_sufficiency"].table.rows[0][0] == "b"


def test_a_poor_fit_is_no_problem_and_is_counted_over_all_classes(tmp_path):
    gate = {"gates": [{"analysis": "lime", "verdict": "poor"}]}
    rows = np.random.default_rng(0).integers(2, size=(1500, 8))
    table = pd.DataFrame(rows).add_prefix("x").assign(y=np.array(list("ABC"))[rows.sum(1) % 3])

    write_study(tmp_path, table, gate, target=CLASSES, models=[supplied(Remainder())], analyses=["lime"])
    assert command("run", tmp_path) == 0
    home, page = text(tmp_path, "index", "results/d/lime")
    fits = published(tmp_path).where("fidelity")
    poor = published(tmp_path).where("fidelity", verdict="poor")
    assert len({fit["output"] for fit in poor}) == 3
    assert f"poorly in {len(poor)} of {len(fits)} explanations over all classes" in page
    assert "No test found a problem" in home and "breached" in home


def test_a_site_explains_and_cites_only_what_it_has(tmp_path):
    table = pd.DataFrame({"x": DAYS.x, "sex": np.where(NOISE > 0, "F", "M"), "hired": DAYS.x > 0})
    models = [{"name": "m", "decisions": "hired"}]
    names = "methods", "report", "references", "datasets"
    for page in built(tmp_path, table, *names, target=NO_OUTCOME, models=models, sensitive=["sex"]):
        # The report's summary of the AI Act is the same for every study.
        own = re.sub(r"Annex IV of Regulation.*\(Article 72\)", "", page)
        assert not re.findall(
            "(?i)accura|platt|false pos|true and|natural rate|leak|tabnet|boosting|svm", own
        )
    methods, references = built(
        tmp_path, table.assign(y=NOISE > 1), *names[::2], models=["lightgbm"], analyses=["performance"]
    )
    assert "Platt" in methods and "LightGBM" in references and "TabNet" not in methods + references


def test_a_plan_names_the_classes_that_it_leaves(tmp_path):
    (page,) = built(
        tmp_path,
        grades(900),
        "/recourse",
        target=CLASSES | {"positive": ["A"], "positive_is": "good"},
        models=["lightgbm"],
        actions={"amount": {"step": 500}},
        analyses=["recourse"],
    )
    assert "predicted “y: B or C”" in page and "the model then picks “y: A”" in page


def test_a_rise_in_the_opposite_error_is_not_called_unclear(tmp_path):
    rng = np.random.default_rng(0)
    # Each treated row has an untreated twin, but for errors on one side that are three times as large.
    error, rain = np.tile(rng.normal(size=1000), 2), np.repeat([0, 1], 1000)
    table = pd.DataFrame({"rain": rain, "x": rng.normal(size=2000)})
    table = table.assign(y=table.x - np.where((error < 0) & (rain == 1), 3 * error, error), score=table.x)
    (page,) = built(
        tmp_path,
        table,
        "/errors",
        target=AMOUNT,
        models=[{"name": "m", "scores": "score"}],
        graph=["rain -> y"],
        errors=[{"kind": "over_prediction", "treatment": "rain"}],
        analyses=["errors"],
    )
    assert (
        f"Setting “rain” to “1” may raise under-prediction. {IF_THE_GRAPH} and the table holds every input, "
        "the mean under-prediction rises" in page
    )
    assert "It is unclear" not in page
