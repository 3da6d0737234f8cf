import csv
import html
import re

import numpy as np
import pandas as pd
import pytest
from reading import every_claim, faults_of

from auditfolio.findings import Finding
from auditfolio.site_builder.output.render import draft_site
from auditfolio.site_builder.views.fairness.chart import tolerated
from auditfolio.specs.analyses.fairness import Gap
from support import (
    AMOUNT,
    CLASSES,
    NO_OUTCOME,
    build_findings,
    command,
    grades,
    loan_risk,
    loans,
    prices,
    supplied,
    true_price,
    write_study,
)


def pages(folder, groups, **domain):
    """For groups of (rows, share flagged): the home page, the result and the model card."""
    table = pd.concat(
        pd.DataFrame(
            {"s": name, "score": 0.2 + 0.6 * (np.arange(rows) < rows * share), "y": np.arange(rows) % 2}
        )
        for name, (rows, share) in groups.items()
    )
    return built(folder, table, sensitive=["s"], **domain)[:3]


def built(folder, table, **domain):
    """The same, and the lines of the table of counts."""
    threshold = None if domain.get("target", {}).get("task") == "regression" else 0.5
    domain = {
        "models": [{"name": "m", "scores": "score", "threshold": threshold}],
        "sensitive": ["sex"],
    } | domain
    write_study(folder, table, analyses=["fairness"], **domain)
    assert command("run", folder) == 0
    draft = draft_site(folder / "build/artifacts")
    assert not draft.failed
    card = next(name for name in draft.files if name.startswith("results/d/model-"))
    texts = [
        html.unescape(draft.files[name].decode()) for name in ("index.md", "results/d/fairness.md", card)
    ]
    assert not [fault for pair in every_claim(folder / "build/artifacts") for fault in faults_of(*pair)]
    counts = draft.files["results/d/csv/d-fairness-group.csv"].decode("utf-8-sig")
    return *texts, {line["Group"]: line for line in csv.DictReader(counts.splitlines())}


def lead(page):
    return re.search(r'class="answer">(.*?)</p>', page)[1]


def test_open_tests_do_not_read_as_clean_and_the_tolerance_is_exact(tmp_path):
    _, page, _ = pages(tmp_path, {"a": (300, 0.3), "b": (200, 0.33)}, tolerance={"difference": 0.025})
    assert "too little data to judge fairness by s." in lead(page) and "times the rows" in lead(page)
    assert "2.5 points" in page.replace("\\", "")


def test_a_real_gap_that_is_open_is_in_every_summary(tmp_path):
    home, page, card = pages(tmp_path, {"a": (6000, 0.4), "b": (5000, 0.36)})
    assert all("difference is significant" in text for text in (home, lead(page), card))


def test_a_harmed_group_is_never_green_and_comes_before_those_not_recorded(tmp_path):
    groups = {"a": (5000, 0.1), "b": (3000, 0.16), "": (500, 0.5)}
    _, page, card = pages(tmp_path, groups, target={"column": "y", "positive_is": "bad"})
    assert "s “b”" in lead(page) and "not recorded" not in lead(page) and "not recorded" in page
    row = re.search(r'<th scope="row">b</th>.*?</tr>', card)[0]
    assert 'data-tone="problem"' in row and 'data-tone="pass"' not in row


@pytest.mark.parametrize(
    ("base", "allowed"), [(0.1, (0.08, 0.125)), (0.4, (0.35, 0.45)), (0.9, (0.875, 0.92))]
)
def test_the_grey_range_is_within_both_tolerances(base, allowed):
    ratios = dict.fromkeys(("ratio", "ratio_low", "ratio_high"))
    detail = Gap(reference="a", rate=base, reference_rate=base, ratio_of_complements=base > 0.5, **ratios)
    assert tolerated(Finding(metric="group_fairness", detail=detail), 0.05, 0.8) == pytest.approx(allowed)


@pytest.mark.parametrize("positive_is", ["good", "bad"])
def test_a_hiring_audit_is_one_table_and_says_nothing_of_accuracy(tmp_path, positive_is):
    sizes, picked = {"F": 1000, "M": 1000, "X": 30, "": 70}, {"F": 300, "M": 500, "X": 15, "": 35}
    chosen = np.concatenate([np.arange(size) < picked[name] for name, size in sizes.items()])
    score = chosen + np.random.default_rng(0).random(len(chosen))
    table = pd.DataFrame({"sex": np.repeat(list(sizes), list(sizes.values())), "score": score})
    model = {
        "name": "m",
        "scores": "score",
        "threshold": 1,
        "higher_is": "positive" if positive_is == "good" else "negative",
    }
    home, page, card, lines = built(
        tmp_path, table, models=[model], target=NO_OUTCOME | {"positive_is": positive_is}
    )
    above = (table.score > table.score.median()).groupby(table.sex).sum()
    assert [float(cell) for cell in list(lines["F"].values())[-8:-1]] == pytest.approx(
        [1000, 300, 0.3, 0.6, above["F"], above["F"] / 1000, above["F"] / above["M"]], abs=5e-4
    )
    assert [line["Under 2%"] for line in lines.values()].count("yes") == 1 and lines["X"]["Under 2%"] == "yes"
    assert lines["not recorded"]["Rows"] == "70"
    assert all("an impact ratio of 0.600 (95% CI" in text for text in (home, lead(page), card))
    assert not re.search("precision|true positive|accura|predict|complian", page, re.IGNORECASE)


def test_a_gap_in_amounts_is_told_beside_the_real_one(tmp_path):
    table = prices(3000)
    table["score"] = true_price(table) + 20 * (table.sex == "M")
    _, page, card, _ = built(tmp_path, table, target=AMOUNT | {"unit": "euros"})
    means = table.groupby("sex")[["score", "y"]].mean().round()
    assert f"{means.score['M']:.0f} euros for the “M” group" in lead(page)
    assert f"actual means are {means.y['M']:.0f} and {means.y['F']:.0f}" in lead(page) and "Bias" in card


@pytest.mark.parametrize("extreme", [["y"], ["y", "score"]])
def test_real_means_that_one_row_dominates_do_not_seem_to_justify_a_gap(tmp_path, extreme):
    table = prices(3000)
    table["score"] = true_price(table) + 20 * (table.sex == "M")
    table.loc[table.index[table.sex == "M"][0], extreme] = 10**5
    write_study(
        tmp_path,
        table,
        publish={"exact": True},
        target=AMOUNT,
        models=[{"name": "m", "scores": "score"}],
        sensitive=["sex"],
        analyses=["fairness"],
    )
    home = html.unescape(build_findings(tmp_path).files["index.md"].decode())
    assert "The mean prediction" in home and "actual means" not in home
    assert ("after capping 1 extreme row" in home) == ("score" in extreme)


def test_errors_that_cannot_be_tested_keep_the_audit_from_reading_as_clean(tmp_path):
    table = loans(30_000).assign(score=loan_risk)
    home, page, *_ = built(tmp_path, table.assign(y=table.y.where(table.score < 0.5)))
    assert "Error rates cannot be compared" in lead(page) and 'data-tone="pass"' not in home


def test_one_fault_is_not_listed_for_each_class(tmp_path):
    table = grades(3000)
    table["picked"] = table.y.mask((table.sex == "M") & (table.index % 2 == 0), "C")
    home, *_ = built(tmp_path, table, models=[{"name": "m", "decisions": "picked"}], target=CLASSES)
    assert "The audit found 1 problem" in home


def test_the_rates_of_a_trained_model_do_not_read_as_the_tables(tmp_path):
    table = loans(4000)
    table = table.assign(sex=np.where((table.amount > 3000) == (table.index % 9 > 0), "F", "M"))
    page = built(tmp_path, table, models=["lightgbm"], features=["amount", "job"])[1]
    assert "The model predicts" in lead(page) and "In the data, the actual rates of" in lead(page)


def test_a_model_card_states_the_impact_ratio_that_failed(tmp_path):
    groups = {name: (2000, share) for name, share in zip("abcdefg", np.linspace(0.2, 0.8, 7), strict=True)}
    assert "an impact ratio of 0.25" in pages(tmp_path, groups)[2]


def lender(kept="approved"):
    """55% of women and 75% of men are approved. Of those kept, a tenth and a fifth default."""
    place, is_man = np.arange(4000) // 2, np.arange(4000) % 2 == 1
    decision = np.where(place % 20 < np.where(is_man, 15, 11), "approved", "declined")
    y = pd.Series(np.where(place // 20 % 10 < 1 + is_man, "default", "repaid")).where(decision == kept)
    return pd.DataFrame({"sex": np.where(is_man, "M", "F"), "decision": decision, "y": y})


DEFAULTS = {"column": "y", "positive": "default", "positive_is": "bad"}
LENDER = {"name": "decision", "decisions": "decision", "positive_class": "declined"}


def test_a_lenders_decisions_are_told_in_its_own_words(tmp_path):
    table = lender()
    table.loc[table.index[table.decision == "declined"][:3], "decision"] = "blacklisted"
    model = LENDER | {"positive_class": ["declined", "blacklisted"]}
    home, page, card, _ = built(tmp_path, table, models=[model], target=DEFAULTS)
    for text in (home, page, card):
        assert "55.0% of the “F” group are “approved”, against 75.0% of the “M” group" in text
        assert not re.search("share predicted|at equal scores|too good|blacklisted", text)
    assert "whose outcome was “y is default” is 20.0% for the “M” group and 10.0% for" in page
    assert "or “approved”; the audit treats the first as a prediction of “y is default”" in card


@pytest.mark.parametrize(
    ("values", "target", "model", "message"),
    [
        (("approved", "declined"), DEFAULTS, {"positive_class": "approved"}, "to 'declined'"),
        (("A", "B"), DEFAULTS, {"positive_class": "A"}, "the ones that have an outcome"),
        (("A", "B"), DEFAULTS, {"positive_class": "A", "favourable": "A"}, "favourable says otherwise"),
        (("A", "B"), DEFAULTS, {"positive_class": "A", "favourable": "B"}, None),
        (("A", "B"), DEFAULTS, {"positive_class": "B"}, None),
        (
            ("A", "B"),
            DEFAULTS | {"positive": "repaid", "positive_is": "good"},
            {"positive_class": "B"},
            "to 'A'",
        ),
        (("go", "not approved"), NO_OUTCOME | {"positive_is": "bad"}, {"positive_class": "go"}, "to good"),
    ],
)
def test_decisions_the_wrong_way_round_are_refused(tmp_path, capsys, values, target, model, message):
    table = lender().replace({"decision": dict(zip(("approved", "declined"), values, strict=True))})
    write_study(
        tmp_path, table, analyses=["fairness"], models=[LENDER | model], target=target, sensitive=["sex"]
    )
    assert command("run", tmp_path) == (2 if message else 0)
    assert not message or message in capsys.readouterr().err


def test_tests_are_counted_by_attribute(tmp_path):
    place = np.arange(2000)
    table = pd.DataFrame({"sex": np.where(place % 2, "M", "F"), "race": np.where(place // 2 % 2, "a", "b")})
    table["score"] = 1.0 * (place // 4 % 100 < np.where(table.race == "a", 10, 5))
    target = NO_OUTCOME | {"positive_is": "good"}
    models = [{"name": "m", "decisions": "score"}]
    page = built(tmp_path, table, models=models, target=target, sensitive=["sex", "race"])[1]
    assert (
        "race “b”" in lead(page)
        and "2 tests: 2 with a disparity" in page
        and "judge fairness by sex." in page
    )


def test_the_clearest_open_gap_is_named_and_the_counts_agree(tmp_path):
    home, page, _ = pages(tmp_path, {"a": (400, 0.5), "b": (100, 0.63), "c": (20, 0.5)})
    assert "may be due to chance" in lead(page) and "63.0% of the “b” group and 50.0% of the “a”" in lead(
        page
    )
    assert len(set(re.findall(r"\d+ of \d+ tests", home + page))) == 1


def test_a_bias_is_told_as_too_high_or_too_low(tmp_path):
    table = prices(3000)
    table["score"] = table.y + np.where(table.sex == "M", -30, 20)
    page = built(tmp_path, table, target=AMOUNT | {"unit": "euros"})[1]
    assert re.search(
        r"predicts 30(\.0+)? euros too low for people with sex “M” and 20(\.0+)? euros too high", page
    )


def dearer_for_men(frame):
    return true_price(frame) + 7 * (frame.sex == "M")


def test_an_amounts_use_of_a_column_is_told_by_its_size(tmp_path):
    model = supplied(dearer_for_men, wrap=False)
    home = built(tmp_path, prices(600), models=[model], target=AMOUNT | {"unit": "euros"})[0]
    assert re.search(r"the predictions of \w+ by 7(\.0+)? euros on average", home) and not re.search(
        r"(?<!width: )100", home
    )


def hiring(cells):
    """Recorded decisions, from the (applicants, hired) of each (sex, race)."""
    rows = [
        (*groups, "hired" if index < hired else "rejected")
        for groups, (applicants, hired) in cells.items()
        for index in range(applicants)
    ]
    return pd.DataFrame(rows, columns=["sex", "race", "status"])


def test_the_worst_treated_crossing_is_marked_and_recorded_decisions_are_no_predictions(tmp_path):
    cells = {("M", "a"): (4000, 1120), ("F", "a"): (1200, 340), ("M", "b"): (2000, 680), ("F", "b"): (60, 12)}
    home, page, *_ = built(
        tmp_path,
        hiring(cells),
        models=[{"name": "status", "decisions": "status", "positive_class": "hired"}],
        target=NO_OUTCOME | {"positive_is": "good", "label": "hired"},
        sensitive=["sex", "race"],
    )
    for text in (home, page):
        assert "sex “F” and race “b” are “hired” least often" in text
        assert "an impact ratio of 0.588 (95% CI" in text
    crossed = page.partition("## By sex × race")[2]
    rows = dict(re.findall(r'<th scope="row">(.*?)</th>(.*?)</tr>', crossed))
    assert next(iter(rows)) == "F × b" and "lowest impact ratio, 0.588" in rows["F × b"]
    assert 'data-tone="problem"' not in rows.get("M × b", "")
    assert not re.search("predict|flip test", page.partition("/// details")[0], re.IGNORECASE)


def test_a_claim_charts_every_model_and_a_test_is_one_line_of_its_download(tmp_path):
    table = loans(3000).assign(one=loan_risk, two=lambda table: loan_risk(table) ** 2)
    built(
        tmp_path, table, models=[{"name": name, "scores": name} for name in ("one", "two")], sensitive=["job"]
    )
    _, claim = next(every_claim(tmp_path / "build/artifacts"))
    chart = next(iter(claim.shown.values()))
    assert [trace["name"] for trace in chart.figure["data"]] == ["one", "two"]
    download = draft_site(tmp_path / "build/artifacts").files["results/d/csv/d-fairness-job-one.csv"]
    lines = list(csv.DictReader(download.decode("utf-8-sig").splitlines()))
    assert len({line["label"] for line in lines}) == len(lines) and all(line["verdict"] for line in lines)
    assert "Demographic parity: none" in {line["label"] for line in lines}


def test_a_tie_for_the_lowest_impact_ratio_is_mentioned(tmp_path):
    cells = {("M", "a"): (4000, 1360), ("F", "a"): (1200, 400), ("M", "b"): (2000, 400), ("F", "b"): (40, 8)}
    _, page, *_ = built(
        tmp_path,
        hiring(cells),
        models=[{"name": "status", "decisions": "status", "positive_class": "hired"}],
        target=NO_OUTCOME | {"positive_is": "good", "label": "hired"},
        sensitive=["sex", "race"],
    )
    assert "least often, in a tie." in page


def test_the_chart_has_every_group_that_the_lead_names(tmp_path):
    shares = {"married": 0.8, "single": 0.2, "widowed": 0.3, "separated": 0.4}
    table = pd.concat(
        pd.DataFrame({"marital status": name, "score": 0.2 + 0.6 * (np.arange(1000) < 1000 * share)})
        for name, share in shares.items()
    )
    models = [{"name": name, "scores": "score", "threshold": 0.5} for name in "ABCD"]
    built(tmp_path, table, models=models, target=NO_OUTCOME, sensitive=["marital status"])
    _, claim = next(every_claim(tmp_path / "build/artifacts"))
    named = {name for name in shares if name in claim.sentences.lower()}
    chart = next(iter(claim.shown.values()))
    assert named == set(chart.figure["layout"]["yaxis"]["ticktext"]) == set(shares)
