"""The sentences about images and texts are true of their findings, and their figures add up."""

import re
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditfolio.findings import Finding
from auditfolio.results.artifacts import read_manifest
from auditfolio.site_builder.components.passages import shaded
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.pages.embeds import _chosen_rows
from auditfolio.site_builder.text.model_names import with_distinct_labels
from auditfolio.site_builder.text.quantifiers import NUMBERS
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views import (
    feature_visualisation,
    robustness_image,
    saliency,
    shortcuts_text,
    word_attributions,
)
from auditfolio.site_builder.views.shortcuts_image.statements import effect, loss_or_gain, occlusion
from auditfolio.specs.analyses.feature_visualisation import OfUnit
from auditfolio.specs.image_shortcuts import Cost, Region
from auditfolio.specs.text_shortcuts import Tried

STORED = read_manifest(Path(__file__).parents[1] / "format_1/artifacts/manifest.json").domains[0]
WORDS = Words(STORED)
MODEL = STORED.models[0].name
PASSING = (saliency.SOUND, saliency.HALF_TESTED)
STANDINGS = st.dictionaries(
    st.sampled_from(list(saliency.NAMES)),
    st.sampled_from([*PASSING, saliency.UNPROVEN, saliency.FAILED]),
    min_size=1,
)


@given(STANDINGS)
def test_the_count_of_saliency_methods_is_of_those_that_pass(standings):
    title = saliency._how_many_pass(standings, "net")
    count = sum(standing in PASSING for standing in standings.values())
    assert title.startswith("No ") == (count == 0)
    assert title.startswith(("All ", "Both ", "The only ")) == (count == len(standings))
    assert (" that could be run" in title) == (saliency.HALF_TESTED in standings.values())
    if 0 < count < len(standings):
        assert title.lower().startswith(f"{NUMBERS[count]} of the {NUMBERS[len(standings)]} ")


@given(STANDINGS)
def test_only_a_saliency_method_that_failed_is_warned_against(standings):
    sentences = [sentence.lower() for sentence in saliency._doubts(standings)]
    for method, standing in standings.items():
        naming = [sentence for sentence in sentences if saliency.NAMES[method].lower() in sentence]
        assert len(naming) == (standing != saliency.SOUND)
        own = "".join(naming)
        assert ("do not rely" in own) == (standing == saliency.FAILED)
        assert ("inconclusive" in own) == (standing == saliency.UNPROVEN)


@given(st.lists(st.sampled_from([(0, 0, 2, 2), (7, 7, 9, 9), (0, 0, 9, 9)]), max_size=12))
def test_most_units_means_over_half(boxes):
    units = [OfUnit(deviations=None, layer="0", towards=None, box=box, size=(9, 9)) for box in boxes]
    counts = {"top left": boxes.count((0, 0, 2, 2)), "bottom right": boxes.count((7, 7, 9, 9))}
    majority = [item for item in counts.items() if item[1] >= 3 and 2 * item[1] > len(boxes)]
    assert feature_visualisation._shared_position(units) == next(iter(majority), None)


def test_a_region_is_quoted_by_what_swapping_and_painting_it_do():
    region = Region(box=(0, 0, 2, 2), frame=(28, 28), surroundings=0.01)
    finding = Finding(metric="region", value=0.3, low=0.25, high=0.36, detail=region)
    assert effect(finding, WORDS) == "Changing only this region flips 30% of decisions."
    assert (
        occlusion(Cost(measure="recall", before=0.95, after=0.85)) == "sensitivity goes from 95.0% to 85.0%"
    )


@given(st.lists(st.integers(-50, 50).filter(bool), min_size=1, max_size=6, unique=True))
def test_the_named_words_are_the_strongest_in_each_direction(points):
    found = [
        Finding(
            metric="mean_value",
            model=MODEL,
            group=str(point),
            at="yes",
            value=point / 100,
            low=(point - 2.5) / 100,
            high=(point + 2.5) / 100,
        )
        for point in points
    ]
    title = word_attributions._summary(found, WORDS)[0]
    assert re.findall(r"“(\S+)” raises", title) == ([str(max(points))] if max(points) > 2 else [])
    assert re.findall(r"“(\S+)” lowers", title) == ([str(min(points))] if min(points) < -2 else [])


@given(st.lists(st.floats(-0.05, 0.05), min_size=1, max_size=8), st.floats(0.45, 0.55))
def test_the_printed_values_of_words_add_up(values, base):
    text = {"words": ["a"] * len(values), "base": base, "score": base + sum(values), "scored": "yes"}
    printed = [word_attributions._printed(value, WORDS) for value in values]
    pieces = shaded(
        text["words"], [" "] * (len(values) + 1), printed, ("up", "down"), WORDS.change.number, 0.05
    )
    sentence = word_attributions._sum_sentence(text, pieces, WORDS)

    def numbers(written):
        return [float(each) for each in re.findall(r"-?\d[\d.]*\d|\d", written.replace("−", "-"))]

    *parts, total = numbers(sentence.rpartition(" is ")[2])
    assert sum(parts) == pytest.approx(total)
    if shown := numbers(" ".join(piece.figure for piece in pieces if piece.is_numbered)):
        assert sum(shown) == pytest.approx(parts[1])


@pytest.mark.parametrize(
    ("medium", "count", "is_renamed"), [("image", 2, True), ("image", 1, False), ("table", 2, False)]
)
def test_networks_of_one_kind_and_outcome_get_their_domains_titles(medium, count, is_renamed):
    card = STORED.models[0].model_copy(update={"label": "CNN", "supplied": False})
    domains = [
        STORED.model_copy(update={"medium": medium, "models": [card], "title": title}) for title in "AB"
    ]
    labels = [domain.models[0].label for domain in with_distinct_labels(domains[:count])]
    assert labels == (["CNN (A)", "CNN (B)"] if is_renamed else ["CNN"] * count)


def test_an_embed_can_choose_a_row_of_a_gallery():
    gallery = Gallery("", [(label, [Picture(None)]) for label in "ab"])
    assert _chosen_rows(gallery, []) == gallery
    assert _chosen_rows(gallery, ["row=2"]).rows == gallery.rows[1:]
    with pytest.raises(LookupError, match="row=1 to row=2"):
        _chosen_rows(gallery, ["row=3"])


def test_a_negative_loss_reads_as_an_improvement():
    assert [loss_or_gain(lost, 1) for lost in (0.103, -0.03, 0)] == ["10.3 worse", "3.0 better", "0"]


@pytest.mark.parametrize(("share", "is_over"), [(0.28, False), (0.53, True)])
def test_a_word_over_its_limit_is_cleared_only_by_the_control(share, is_over):
    detail = Tried(control=0.05, limit=0.5, holders=20, removed=0, removed_control=0)
    finding = Finding(metric="word", model=MODEL, group="good", at="yes", value=share, detail=detail)
    said = shortcuts_text._within_limit([finding], WORDS)
    assert said.startswith("The strongest word tested is “good”.")
    assert said.endswith("does not exceed 50%, so the word does not count as a shortcut.")
    assert ("neutral word flips 5%" in said) == is_over
    tied = [finding, finding.model_copy(update={"group": "fine"})]
    assert shortcuts_text._within_limit(tied, WORDS).startswith("One of the strongest words tested")


@pytest.mark.parametrize(
    ("share", "verdict", "said"),
    [
        (0.04, None, "4.0%."),
        (0.12, None, "12.0%, but that estimate is uncertain."),
        (0.3, "fragile", "30.0%, which is too many."),
    ],
)
def test_noise_is_compared_with_its_limit(share, verdict, said):
    noise = Finding(metric="corruption_flips", group="noise", at=8, value=share, verdict=verdict)
    noise = noise.model_copy(update={"analysis": "robustness"})
    assert (
        robustness_image._against_limit(noise)
        == f"The audit sets one pass mark: moderate noise must flip under 10%. It flips {said}"
    )
