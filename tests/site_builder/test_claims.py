"""A page claims no more than its figures support."""

import re

import numpy as np
import pandas as pd
from reading import published, text
from scipy.special import expit

from support import (
    AMOUNT,
    CLASSES,
    LOAN_QUESTIONS,
    command,
    grades,
    loan_risk,
    loans,
    prices,
    supplied,
    true_price,
    write_study,
)

SCORES = [{"name": "m", "scores": "score", "threshold": 0.5}]


def pages(folder, table, analysis, model=None, **domain):
    """The text of the home page and of the analysis's page."""
    models = [supplied(model, threshold=0.5)] if model else SCORES
    write_study(folder, table, models=models, analyses=[analysis], **domain)
    assert command("run", folder) == 0
    return text(folder, "index", f"results/d/{analysis}")


def scored(n, **columns):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"score": rng.random(n), "x": rng.normal(size=n), **columns})
    return table.assign(y=rng.random(n) < table.score)


def test_an_effect_on_mere_scores_says_that_it_needs_every_input(tmp_path):
    table = scored(4000, letter=[0, 1] * 2000)
    table["y"] |= (table.letter == 1) & (table.x > 0)
    question = [{"kind": "false_negative", "treatment": "letter"}]
    home, page = pages(tmp_path, table, "errors", graph=["letter -> y"], errors=question)
    assert all("and the table holds every input" in content for content in (home, page))
    assert "The evidence is tentative: no second method could check it" in page
    assert "holds every input of m" in published(tmp_path).one("false_negative_effect")["text"]


def test_gaps_and_rare_values_count_in_partial_dependence(tmp_path):
    table = loans(2000).assign(late=[0] * 1970 + list(range(90, 120)))
    _, page = pages(
        tmp_path,
        table,
        "partial_dependence",
        lambda frame: 0.1 + 0.4 * frame.income.isna() + 0.4 * (frame.late >= 90) + frame.age / 1e4,
    )
    importance = {item["feature"]: item["value"] for item in published(tmp_path).where("importance")}
    assert min(importance["income"], importance["late"]) > 10 * importance["age"]
    assert re.search(
        r"As “income” goes up, .{,60}\. Where it is not recorded, the probability is (50\.[5-9]|51\.[0-4])%",
        page,
    )


def test_a_proxy_for_the_fifth_group_is_found(tmp_path):
    race = np.random.default_rng(1).choice(list("ABCDE"), 2000, p=[0.3, 0.2, 0.2, 0.2, 0.1])
    pages(tmp_path, scored(2000, race=race, zip=race == "E"), "shortcuts", sensitive=["race"])
    assert published(tmp_path).one("proxy")["group"] == "E"


def test_a_search_for_leaks_that_could_not_run_is_no_pass(tmp_path):
    home, page = pages(tmp_path, scored(1000).assign(y=lambda table: table.x.rank() <= 14), "shortcuts")
    assert "target leakage? too few" in home and "No target leakage was found" not in page


def test_a_search_of_few_rows_does_not_read_as_clean(tmp_path):
    home, page = pages(tmp_path, scored(800), "slices")
    points = round(100 * published(tmp_path).one("detectable_excess")["value"])
    assert "more errors than expected? inconclusive" in home and "could miss" not in home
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
    assert all(
        "with similar scores" in part and "probabilities imply" not in part for part in (stated, home, page)
    )


def test_a_leak_that_no_model_reads_is_no_headline_and_passes_the_gate(tmp_path):
    table = loans().assign(fee=lambda table: table.y * 9 + np.random.default_rng(0).random(len(table)))
    gate = {"analysis": "shortcuts", "metric": "leak", "verdict": "suspect"}
    domain = {"models": [supplied(loan_risk)], "features": ["income", "amount", "job", "fee"]}
    write_study(tmp_path, table, {"gates": [gate]}, analyses=["shortcuts"], **domain)
    assert command("build", tmp_path) == 0 and command("check", tmp_path) == 0
    home, page = text(tmp_path, "index", "results/d/shortcuts")
    assert "almost perfectly" not in home and "only possible leaks are in columns that no model reads" in page


def test_a_sum_is_one_leak_and_a_lean_says_which_way(tmp_path):
    table = prices(2000).assign(score=true_price, part=np.random.default_rng(3).normal(size=2000) * 50)
    table["y"] += 25 * (table.sex == "M")
    target, models = AMOUNT | {"label": "price", "unit": "euros"}, [{"name": "m", "scores": "score"}]
    write_study(
        tmp_path,
        table.assign(rest=table.y - table.part),
        target=target,
        models=models,
        analyses=["shortcuts", "slices"],
    )
    assert command("run", tmp_path) == 0
    home, shortcuts = text(tmp_path, "index", "results/d/shortcuts")
    assert (
        home.partition("Problems")[2].count("“price” can be calculated exactly from “part” and “rest”") == 1
    )
    assert (
        shortcuts.count("can be calculated exactly") == 1
        and "Where sex is M, m predicts 2" in home
        and "euros too low" in home
    )


def test_a_copy_of_the_class_is_listed_once(tmp_path):
    table = grades().assign(copy=lambda table: table.y, said=lambda table: table.y.shift(fill_value="A"))
    write_study(
        tmp_path,
        table,
        target=CLASSES,
        models=[{"name": "m", "decisions": "said"}],
        analyses=["shortcuts", "slices"],
    )
    assert command("run", tmp_path) == 0
    home, slices = text(tmp_path, "index", "results/d/slices")
    assert (
        home.partition("Problems")[2].count("“copy” alone predicts 3 classes") == 1
        and "with the same decision" in slices
    )


def test_a_rare_decision_for_a_rare_outcome_is_no_fault(tmp_path):
    table = scored(5000).assign(score=lambda table: (table.x.rank() <= 30) * 0.9)
    pages(tmp_path, table.assign(y=table.x.rank() <= 33), "performance")
    assert not published(tmp_path).where("one_decision")
    pages(tmp_path, table.assign(y=table.x.rank() <= 300), "performance")
    assert published(tmp_path).where("one_decision")


def test_a_model_that_is_overconfident_everywhere_is_no_pass(tmp_path):
    table = scored(2000).assign(score=lambda table: np.where(table.x > 0, 0.99, 0.01))
    home, _ = pages(tmp_path, table, "slices")
    assert "expected? weak overconfident over all rows" in home and "above what its scores imply" in home


def test_a_search_for_plans_that_was_cut_short_gives_no_upper_limit(tmp_path):
    table = pd.DataFrame(np.random.default_rng(0).integers(41, size=(400, 4)), columns=list("abcd"))
    home, _ = pages(
        tmp_path,
        table.assign(y=[0, 1] * 200),
        "recourse",
        lambda frame: expit(14 - 4 * ((frame - 30).abs() <= 5).sum(axis=1)),
        actions={name: {"step": 1} for name in table},
        effort={"rows": 40},
    )
    assert re.search(r"could be changed \(recourse\)\? at least \d+% the search was cut short", home)


def test_the_chance_that_a_plan_still_works_has_its_limits(tmp_path):
    settings = LOAN_QUESTIONS | {"graph": ["amount -> income"], "errors": []}
    _, page = pages(tmp_path, loans(), "recourse", loan_risk, **settings)
    assert re.search(r"as few as \d+% of such cases, or as many as \d+%", page)


def test_a_study_says_what_a_plan_means_and_nobody_is_called_refused(tmp_path):
    actions = {"amount": {"direction": "down", "step": 500, "at_most": "40%", "moves": "income"}}
    home, page = pages(tmp_path, loans(), "recourse", loan_risk, actions=actions, plan_means="It is no cure.")
    assert "It is no cure." in page and "by at most 40% with income in proportion" in page
    assert "refused" not in home + page


def test_unknown_is_never_the_yardstick_and_is_counted_as_spelt(tmp_path):
    race = ["Unknown"] * 500 + [None] * 300 + ["White"] * 650 + ["Black"] * 550
    pages(tmp_path, scored(2000, race=race), "fairness", sensitive=["race"])
    assert {item["reference"] for item in published(tmp_path).where("group_fairness")} == {"White"}
    assert "whose group is not recorded: 800 for race" in text(tmp_path, "report")[0]


def test_a_curve_that_falls_as_far_as_it_rises_is_no_mere_dip(tmp_path):
    _, page = pages(
        tmp_path, loans(), "ale", lambda frame: 0.1 + ((frame.age - 44) / 30) ** 2, expect={"age": "rises"}
    )
    assert "sometimes falls as “age” goes up, though the study expects it to rise." in page
    assert "Overall, it does" not in page
