"""The part of the view of image shortcuts that is about cues of how the images were acquired."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import gravest, is_problem
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import NOT_TESTED, Question
from auditfolio.site_builder.components.sketches import Sketch, against
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CAVEAT, UNSOUND
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, capitalised, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shortcuts_image import marks
from auditfolio.specs.image_shortcuts import (
    ACQUISITION,
    AUC_WITHIN,
    BORDER,
    CUE_METRICS,
    CUE_RELIANCE,
    REGION,
)
from auditfolio.specs.plots.shortcuts_image import CuePlot, MeanImages

METRICS = tuple(metric.name for metric in CUE_METRICS)
RELIANCE = (BORDER.name, CUE_RELIANCE.name)
STORY = "image acquisition"
# A cue that is spread over the image undermines more than any small mark does.
WEIGHT = UNSOUND + 0.99
ACTION = (
    "Check whether images with different labels came from different devices or sites. "
    "Before any use, test on images that all come from the same device or site."
)
CONTENT = "probably a difference in what the images show"
# From this AUC, a model still does well with the middle of the image hidden.
HIGH_AUC = 0.8
INNER_BOX = (1 / 16, 1 / 16, 15 / 16, 15 / 16)


def cue_of(finding: Finding, words: Words) -> str:
    """Return the name of the finding's cue, such as "border" or the label of a column."""
    return words.label(finding.feature) if finding.feature else str(finding.at or "border")


def _class_of(label: int, words: Words) -> str:
    """Return the quoted name of the class with this index."""
    if words.is_multiclass:
        return f"“{words.class_name(words.whole.domain.outcome.classes[label])}”"
    return words.positive if label else words.negative


def describe(finding: Finding, words: Words) -> str:
    """Return sentences on how well a cue tells the label, or on how much a model relies on it."""
    cue = cue_of(finding, words)
    model = words.model(finding.model)
    label = _class_of(finding.detail.label, words)
    if finding.metric == ACQUISITION.name:
        auc = DECIMAL.full(finding)
        return f"From the {cue} of the images alone, {label} is predicted with an AUC of {auc}."
    if finding.metric == AUC_WITHIN.name:
        return (
            f"Among images with the same {cue}, the AUC of {model} for {label} is {DECIMAL.full(finding)}. "
            f"Over all images it is {DECIMAL.number(finding.detail.auc)}."
        )
    content = f" It is {CONTENT}, so it is not suspect." if finding.detail.is_content else ""
    swap = f"Giving each image the {cue} of one with another decision flips {PERCENT.full(finding)}"
    return f"{swap} of the decisions of {model} on {label}. {_control(finding, cue)}{content}".strip()


def _control(finding: Finding, cue: str) -> str:
    if finding.detail.control is None:
        return ""
    share = PERCENT.number(finding.detail.control, 0)
    return f"In the control, the {cue} comes from an image with the same decision, and {share} flip."


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim on any cue that gives the label away, and each model's claims on what it relies on."""
    words = results.words
    if told := _giveaways(results):
        cue = cue_of(told[0], words)
        yield Claim(
            f"The label can be told from the {cue} of the images alone.",
            f"Without a look at what the images show, {_class_of(told[0].detail.label, words)} is predicted "
            f"with an AUC of {DECIMAL.value(told[0])}.{_without_middle(results, told[0].model)} So a high "
            "score does not show that a model works.",
            told,
            _exhibits(results, str(told[0].model)),
            WEIGHT + 0.002,
            STORY,
            ACTION,
        )
    elif doubted := sorted(results.find(ACQUISITION, verdict="inconclusive"), key=lambda each: -each.figure):
        yield Claim(
            f"The {cue_of(doubted[0], words)} of the images may give the label away.",
            f"{describe(doubted[0], words)} There are too few images to be sure.",
            doubted,
            _exhibits(results, str(doubted[0].model)),
            CAVEAT,
            action=ACTION,
        )
    for card in results.models:
        tests = [test for test in results.find(*RELIANCE, model=card.name) if test.verdict]
        if tests := [test for test in tests if is_problem(test)] or tests:
            yield _reliance(results, sorted(tests, key=lambda test: -test.figure))
        for within in results.find(AUC_WITHIN, model=card.name, verdict="suspect"):
            cue = cue_of(within, words)
            yield Claim(
                f"Much of the performance of {card.label} comes from the {cue}.",
                f"Its AUC is {DECIMAL.number(within.detail.auc)} over all images, but "
                f"{DECIMAL.value(within)} among images with the same {cue}.",
                [within],
                _exhibits(results, card.name),
                WEIGHT,
                STORY,
                f"Judge the model by its performance within each {cue}.",
            )


def _giveaways(results: Results) -> list[Finding]:
    """Return the findings of cues that give the label away, from the highest AUC down."""
    return sorted(results.find(ACQUISITION, verdict="suspect"), key=lambda finding: -finding.figure)


def _without_middle(results: Results, model: str | None) -> str:
    """Return a space and a sentence on the model's AUC with the middle hidden, or "" unless that is high."""
    words = results.words
    border = results.one(BORDER, model=model)
    auc = border.detail.auc_without_middle if border else None
    if border is None or auc is None or auc < HIGH_AUC:
        return ""
    scope = f" for {_class_of(border.detail.label, words)}" if words.is_multiclass else ""
    return (
        f" With the middle of each image hidden, {words.in_prose(model)} still has an AUC of "
        f"{DECIMAL.number(auc)}{scope}."
    )


def _reliance(results: Results, tests: list[Finding]) -> Claim:
    """Return the claim that one model relies, or may rely, on these cues. It gives each one's figures."""
    words = results.words
    first = tests[0]
    model = words.opening(first.model)
    cue = cue_of(first, words)
    cues = listed(cue_of(test, words) for test in tests)
    sentences = [
        "The test takes two images that got different decisions.",
        f"It changes the {cue} of the first to match the second.",
        f"That flips {PERCENT.value(first)} of decisions.",
    ]
    if first.detail.control is not None:
        share = PERCENT.number(first.detail.control, 0)
        sentences.append(f"With two images that got the same decision (the control), it flips {share}.")
    for test in tests[1:]:
        control = test.detail.control
        in_control = "" if control is None else f", against {PERCENT.number(control, 0)} in the control"
        sentences.append(f"For {cue_of(test, words)}, the test flips {PERCENT.value(test)}{in_control}.")
    text = " ".join(sentences)
    # A claim that a cue gives the label away comes first, and states this figure for its own model.
    if not (told := _giveaways(results)) or told[0].model != first.model:
        text += _without_middle(results, first.model)
    exhibits = _exhibits(results, str(first.model))
    if not is_problem(first):
        title = f"{model} may rely on the {cues} of the images."
        action = "Repeat the test with more images."
        return Claim(title, text, tests, exhibits, CAVEAT, action=action)
    title = f"{model} relies on the {cues} of the images."
    # A confirmed mark is a more exact finding than the border, in which it may lie.
    if first.metric == BORDER.name and results.find(REGION, model=first.model, verdict="suspect"):
        return Claim(title, text, tests, exhibits, UNSOUND, marks.STORY, marks.ASK)
    return Claim(title, text, tests, exhibits, WEIGHT, STORY, ACTION)


def _exhibits(results: Results, model: str) -> dict[str, Evidence | None]:
    return {
        f"averages {model}": _gallery(results, model),
        f"cues {model}": table(results, model),
        f"without the cue {model}": performance(results, model),
    }


def _gallery(results: Results, model: str) -> Gallery | None:
    """Return the mean images of two classes or, failing that, of two decisions. None if there are neither."""
    words = results.words
    box = INNER_BOX if results.find(BORDER, model=model, verdict="suspect") else None
    means = results.plot_of(model, CuePlot).get("by_label")
    kind = "labelled" if means else "predicted"
    means = means or results.plot_of(model, MeanImages).get("means", [])
    if len(means) < 2:
        return None
    pictures = [
        Picture(each["png"], f"Average image {kind} {_class_of(each['decision'], words)}", box)
        for each in means
    ]
    note = f"Each average is of {COMPOSITE_OF} people."
    if box:
        note += " The border lies outside the orange line."
    return Gallery(f"The average images, as {words.in_prose(model)} receives them", [("", pictures)], note)


def table(results: Results, model: str) -> Table:
    """Return a row for each cue: how well it tells the label, and how many decisions it flips.

    The cues that the claims are about come first, and then those that flip the most decisions.
    """
    words = results.words
    told = {cue_of(finding, words): finding for finding in results.find(ACQUISITION, model=model)}
    tests = {cue_of(finding, words): finding for finding in results.find(*RELIANCE, model=model)}

    def rank(cue: str) -> tuple[bool, bool, bool, float]:
        test = tests.get(cue)
        gives_label_away = cue in told and is_problem(told[cue])
        if test is None:
            return gives_label_away, False, False, -1
        return gives_label_away, is_problem(test), bool(test.verdict), test.value or 0

    rows = []
    for cue in sorted(told | tests, key=rank, reverse=True):
        auc = told.get(cue)
        test = tests.get(cue)
        about = [f"for {_class_of(auc.detail.label, words)}"] if auc and words.is_multiclass else []
        control = test.detail.control if test else None
        cells = [
            entry(auc, DECIMAL, *about) if auc else Entry("–"),
            entry(test, PERCENT, CONTENT if test.detail.is_content else "") if test else Entry("–"),
            Entry(PERCENT.number(control, 0)),
        ]
        rows.append((capitalised(cue), cells))
    whose = f", for {words.model(model)}" if len(words.domain.models) > 1 else ""
    header = [
        "Cue, with 95% CI",
        "AUC of the cue alone",
        f"Decisions flipped by this cue{whose}",
        "Flips in the control",
    ]
    return Table(header, rows, model=model, unit="%")


def performance(results: Results, model: str) -> Table:
    """Return a table of the model's AUC as it is and without each cue, which may have no rows."""
    words = results.words
    rows = []
    for test in results.find(*RELIANCE, model=model):
        after = {
            f"The {cue_of(test, words)} taken from a random image": test.detail.auc_without,
            "The middle three quarters of each side hidden": test.detail.auc_without_middle,
        }
        rows += [
            (change, [Entry(DECIMAL.number(each)) for each in (test.detail.auc, auc)])
            for change, auc in after.items()
            if auc is not None
        ]
    for within in results.find(AUC_WITHIN, model=model):
        cells = [Entry(DECIMAL.number(within.detail.auc)), entry(within, DECIMAL)]
        rows.append((f"Only images with the same {cue_of(within, words)} compared", cells))
    return Table(
        [f"AUC of {words.model(model)}", "As it is", "After the change"], rows, model=model, unit="AUC"
    )


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that compare a cue with its control, or an AUC with that of guessing or of all images."""
    cue = cue_of(finding, results.words)
    if finding.metric == ACQUISITION.name:
        return against(
            f"AUC ({finding.n:,} images)",
            DECIMAL,
            (f"the {cue} alone", finding.figure),
            ("guessing", 0.5),
            finding=finding,
        )
    if finding.metric == AUC_WITHIN.name:
        return against(
            "AUC",
            DECIMAL,
            (f"within one {cue}", finding.figure),
            ("over all images", finding.detail.auc),
            finding=finding,
        )
    caption = f"Decisions that flip with another image's {cue} ({finding.n:,} images)"
    bars = ("another decision", finding.figure), ("the same decision", finding.detail.control)
    return against(caption, PERCENT, *bars, decimals=0, finding=finding)


def _cell(results: Results, model: str) -> Entry:
    found = results.find(*METRICS, model=model)
    if flagged := [finding for finding in found if finding.verdict]:
        shown = [finding for finding in flagged if is_problem(finding)] or flagged
        cues = listed(dict.fromkeys(cue_of(finding, results.words) for finding in shown))
        return Entry("", (cues,), gravest(shown), finding=shown[0])
    return Entry("None found") if results.find(BORDER, model=model) else NOT_TESTED


QUESTION = Question("Is there a shortcut in how the images were made (source, scanner or border)?", _cell)
