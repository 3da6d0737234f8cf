"""What the pages say of single cases adds up, and their quantifiers follow from the findings."""

import html
import re
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reading import drafted

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder import view
from auditfolio.site_builder.results import load_results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import lime, recourse, shapley
from auditfolio.specs.analyses.recourse import Searched
from auditfolio.specs.details import InState, State
from auditfolio.study_file import load_study
from support import LOAN_QUESTIONS, command, loan_risk, loans, supplied, write_study

TESTS = Path(__file__).parents[1]
STORED = read_manifest(TESTS / "format_1/artifacts/manifest.json").domains[0]
NAMES = ["m0", "m1", "m2"]
CARDS = [STORED.models[0].model_copy(update={"name": name, "label": name}) for name in NAMES]
WORDS = Words(STORED.model_copy(update={"models": CARDS}))
NUMBER = r"([−+]?[\d,]+(?:\.\d+)?)"


def stored(name="format_1"):
    folder = TESTS / name / "artifacts"
    return load_results(folder, read_manifest(folder / "manifest.json").domains[0])


def replaced(results, metric, make):
    """Put `make(findings)` in place of the first model's findings of this metric."""
    findings = results.artifacts[results.models[0].name].findings
    own = [item for item in findings if item.metric == metric]
    findings[:] = [item for item in findings if item.metric != metric] + make(own)


def number(text):
    return Decimal(re.match(NUMBER, text)[1].replace("−", "-").replace(",", ""))


def assert_reasons_add_up(results):
    """For every case and model, the sentences have the chart's steps, and lead to the printed prediction."""
    assert results.words.domain.people
    for person in results.words.domain.people:
        for card in results.models:
            reasons = " ".join(shapley.reasons(results, person, card.name)[1])
            balance = shapley.balance(results, person, card.name)
            moves = re.findall(rf"(raises|lowers) (?:it|the \w+) by {NUMBER}", f"{reasons} {balance}")
            steps = [number(size) * (1 if verb == "raises" else -1) for verb, size in moves]
            start = number(shapley.starting_point(results, person, card.name).rpartition(" is ")[2])
            end = balance.partition("The result is ")[2]
            assert start + sum(steps) == number(end)
            assert f" {re.match(NUMBER, end)[1]}" in shapley.decisions(results, person)
            rows = shapley.waterfall(results, person, card).table.rows
            rows = rows[: [label for label, _ in rows].index("This case")]
            charted = [number(cells[0].text) for _, cells in rows]
            assert [charted[0], *filter(None, charted[1:])] == [start, *steps]
            others = r"\d+ other features?"
            assert re.findall(others, balance) == re.findall(others, rows[-1][0])


@pytest.mark.parametrize("name", ["format_1", "format_2"])
def test_the_reasons_of_stored_cases_add_up(name):
    assert_reasons_add_up(stored(name)["shapley"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An audit of two models that read more features than a waterfall names."""
    folder = tmp_path_factory.mktemp("cases")
    extras = {f"x{n}": lambda table, n=n: table.index % (n + 3) for n in range(5)}

    def noisy(frame):
        return 0.8 * loan_risk(frame) + frame[list(extras)].sum(axis=1) / 137

    write_study(
        folder,
        loans().assign(**extras),
        models=[supplied(noisy, "noisy"), supplied(loan_risk, "plain")],
        analyses=["lewis", "recourse", "shapley", "lime", "what_if"],
        description="A default is a payment 90 days late.",
        **LOAN_QUESTIONS,
    )
    assert command("run", folder) == 0
    return folder


@pytest.fixture(scope="module")
def pages(folder):
    files = drafted(folder).files
    return {Path(name).stem: html.unescape(files[name].decode()) for name in files if name.endswith(".md")}


def test_the_reasons_of_every_case_add_up_with_the_charts_other_features(folder, pages):
    artifacts = folder / "build/artifacts"
    assert_reasons_add_up(
        load_results(artifacts, read_manifest(artifacts / "manifest.json").domains[0])["shapley"]
    )
    assert re.search(r"The rest \(\d+ other features\)", pages["case-1"])


def test_a_case_explains_its_outcome_and_its_costs_and_opens_with_the_reasons(pages):
    page = pages["case-1"]
    assert "A default is a payment 90 days late." in page and "if the column “y” has the value" in page
    assert re.search(r"^# Correctly predicted .* by noisy$", page, re.MULTILINE)
    assert re.search(r"only to compare plans\. The study counts [\d.]+ for (each|changing)", page)
    headings = re.findall(r"^## (.*)", page, re.MULTILINE)
    assert headings[:2] == ["What drives the probability", "Plans that would change the prediction"]


@pytest.mark.parametrize("name", ["shapley", "lime", "recourse"])
def test_each_case_links_to_its_page_and_to_the_what_if(pages, name):
    cases = sorted(page for page in pages if page.startswith("case-"))
    assert re.findall(r'href="(case-\d)\.html"', pages[name]) == cases
    assert re.findall(r'href="what_if\.html#(case-\d)"', pages[name]) == cases


@pytest.mark.parametrize("name", ["shapley", "lime", "case-1"])
def test_every_explanation_has_a_tab_for_each_model(pages, name):
    assert pages[name].count("/// tab | noisy") == pages[name].count("/// tab | plain") > 0


@pytest.mark.parametrize(
    ("shown", "colours", "omitted"),
    [
        ([0, 1, 2], [0, 0.5, 1], ""),
        ([2], [1], "lowest"),
        ([0], [0], "highest"),
        ([1], [0.5], "lowest and highest"),
        ([0, 2], [0, 1], "middle"),
    ],
)
def test_a_range_keeps_its_colour_when_others_are_left_out(shown, colours, omitted):
    results = stored()["shapley"]
    card = results.models[0]
    states = [State(up_to=10), State(above=10, up_to=20), State(above=20)]

    def ranges(own):
        fields = [{"feature": "income", "at": at, "detail": InState(state=states[at])} for at in shown]
        return [own[0].model_copy(update=each) for each in fields]

    replaced(results, "mean_contribution", ranges)
    dots = shapley.summary(results, card, ["income"]).figure["data"]
    assert [dot["marker"]["color"][0] for dot in dots] == colours
    note = shapley.omissions(results, card, ["income"])
    assert f"the {omitted} values of “income”" in note if omitted else not note


@given(st.lists(st.tuples(st.integers(0, 100), st.booleans()), min_size=1, max_size=3))
def test_the_title_of_recourse_is_true_of_every_model(searches):
    found = [
        Finding(
            metric="coverage",
            model=model,
            value=percent / 100,
            low=max(0, percent - 5) / 100,
            high=min(100, percent + 5) / 100,
            detail=Searched(exhaustive=is_exhaustive),
        )
        for model, (percent, is_exhaustive) in zip(NAMES, searches, strict=False)
    ]
    title = recourse.coverage_title(WORDS, found)
    percents, exhaustive = zip(*searches, strict=True)
    assert title.startswith("No ") == (max(percents) == 0)
    assert ("Most" in title) == (min(percents) > 55)
    assert ("Few" in title) == (0 < max(percents) < 45 and all(exhaustive))
    assert ("Few of" in title) == (0 < max(percents) < 15 and all(exhaustive))
    assert ("of m0" in title) == (len(found) < len(NAMES))


@given(st.lists(st.booleans(), min_size=1))
def test_how_often_two_methods_agree(agreements):
    said = lime.how_often(sum(agreements), len(agreements))
    assert ("always" in said) == all(agreements)
    assert ("never" in said) == (not any(agreements))
    assert (said in ("always agree", "usually agree")) == (agreements.count(True) > agreements.count(False))


@settings(max_examples=10, deadline=None)
@given(st.lists(st.integers(1, 99), min_size=5, max_size=5))
def test_lime_counts_its_poor_fits_and_quotes_the_lowest(percents):
    results = stored()["lime"]

    def fits(own):
        return [
            fit.model_copy(update={"value": percent / 100, "verdict": "poor" if percent < 50 else None})
            for fit, percent in zip(own, percents, strict=False)
        ]

    replaced(results, "fidelity", fits)
    lead = view.claims(results)[0]
    values = [fit.value for fit in results.find("fidelity")]
    n_poor = len(results.find("fidelity", verdict="poor"))
    assert lead.finding.value == min(values)
    assert lead.title.endswith("adequately.") == (n_poor == 0)
    assert lead.title.startswith("All") == (n_poor == len(values))
    assert not n_poor or f"poorly in {n_poor} of {len(values)}" in lead.text


def test_no_bundled_loan_plan_asks_for_a_car():
    assert "FLAG_OWN_CAR" not in load_study("dsc180b").domains["finance"].actions
