"""The view of saliency maps for images, and of the deletion and randomisation tests that check them."""

from collections.abc import Iterator
from typing import Any

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.claims import Claim, Evidence
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Bar, Sketch
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CONTEXT
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.model_names import mention
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, capitalised, listed
from auditfolio.site_builder.text.quantifiers import Subject, largest_first, spelt
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.shortcuts_image.statements import location_of
from auditfolio.specs.analyses import saliency as spec
from auditfolio.specs.image_shortcuts import REGION
from auditfolio.specs.plots.saliency import PicturedCase, SaliencyPlot
from auditfolio.specs.spec import NOT_APPLICABLE
from auditfolio.verdicts import VerdictName

NAMES: dict[Any, str] = {
    spec.GRAD_CAM: "Grad-CAM",
    spec.INTEGRATED_GRADIENTS: "integrated gradients",
    spec.LRP: "LRP",
    spec.SHAPLEY: "Shapley values",
    spec.ATTENTION: "attention",
}
TESTS = ("deletion", "randomisation")
# What each test asks.
QUESTIONS = {
    "deletion": "whether the highlighted areas matter more than others",
    "randomisation": "whether the map depends on what the model learnt",
}
# A method's standing on one model, after the deletion and randomisation tests.
SOUND = "sound"
HALF_TESTED = "half tested"
UNPROVEN = "unproven"
FAILED = "failed"
MARKS = {UNPROVEN: "Inconclusive", FAILED: "Do not rely on it"}
# By (decision, outcome).
KINDS = {
    (True, True): "True positives",
    (True, False): "False positives",
    (False, True): "False negatives",
    (False, False): "True negatives",
}


def describe(finding: Finding, words: Words) -> str:
    """Return a sentence with one method's deletion or randomisation result, and what a pass needs.

    A finding with no value is put down to too few images.
    """
    name = NAMES[finding.at]
    model = words.model(finding.model)
    if finding.value is None:
        return f"There are too few images for the {finding.metric} test of {name} on {model}."
    if finding.metric == "deletion":
        return (
            f"For {model}, deleting the pixels ranked highest by {name} weakens the decision more than "
            f"deleting the same shape elsewhere in {PERCENT.full(finding)} of images. A pass needs two "
            "thirds."
        )
    return (
        f"When the weights of {model} are randomised, the maps from {name} keep a similarity of "
        f"{DECIMAL.full(finding)}. A pass needs less than {spec.MAX_SIMILARITY}."
    )


def _plot(results: Results, model: str) -> SaliencyPlot:
    return results.plot_of(model, SaliencyPlot)


def _tests(results: Results, model: str, method: str) -> list[Finding]:
    """Return one method's deletion and randomisation findings, in that order."""
    return results.find(*TESTS, model=model, at=method)


def _standings(results: Results, model: str) -> dict[str, str]:
    """Return the standing of each method that ran.

    It is FAILED if either test failed, SOUND if both passed, HALF_TESTED if deletion passed and randomisation
    could not run, and otherwise UNPROVEN.
    """

    def standing(method: str) -> str:
        verdicts = tuple(test.verdict for test in _tests(results, model, method))
        if spec.UNRELIABLE.name in verdicts:
            return FAILED
        passed = spec.PASSED.name
        known: dict[tuple[VerdictName | None, ...], str] = {
            (passed, passed): SOUND,
            (passed, NOT_APPLICABLE.name): HALF_TESTED,
        }
        return known.get(verdicts, UNPROVEN)

    return {method: standing(method) for method in _plot(results, model)["methods"]}


def _with_standing(standings: dict[str, str], *wanted: str) -> list[str]:
    """Return the methods that have one of the wanted standings."""
    return [method for method, standing in standings.items() if standing in wanted]


def _named(methods: list[str]) -> Subject:
    """Return the methods as the subject of a sentence."""
    is_plural = len(methods) > 1 or methods[0] in (spec.INTEGRATED_GRADIENTS, spec.SHAPLEY)
    return Subject(listed(NAMES[method] for method in methods), is_plural)


def _how_many_pass(standings: dict[str, str], label: str | None) -> str:
    """Return a sentence that counts the methods that pass the reliability tests.

    It names the model only if given its label. A HALF_TESTED method counts as passing, but then the sentence
    is limited to the tests that could be run. If none passes, it says that no map is shown to be reliable.
    """
    count = len(_with_standing(standings, SOUND, HALF_TESTED))
    total = len(standings)
    if not count:
        return f"No saliency map of {label or 'the model'} is shown to be reliable."
    methods = f"{spelt(count)} of the {spelt(total)} saliency methods"
    if count == total:
        known = {1: "the only saliency method that ran", 2: "both saliency methods"}
        methods = known.get(total, f"all {spelt(total)} saliency methods")
    scope = " that could be run" if HALF_TESTED in standings.values() else ""
    whose = f" for {label}" if label else ""
    return Subject(capitalised(methods), count > 1).does(f"pass the reliability tests{scope}{whose}")


def _doubts(standings: dict[str, str]) -> list[str]:
    """Return a sentence for each standing but SOUND that some method has, naming those methods.

    The order is HALF_TESTED, FAILED and UNPROVEN. Only the sentence on failure warns against the maps.
    """
    predicates = {
        HALF_TESTED: "pass the deletion test, but the randomisation test could not be run",
        FAILED: "fail a test, so do not rely on those maps",
    }
    sentences = [
        capitalised(_named(methods).does(predicate))
        for standing, predicate in predicates.items()
        if (methods := _with_standing(standings, standing))
    ]
    if unproven := _with_standing(standings, UNPROVEN):
        sentences.append(f"The tests of {_named(unproven)} are inconclusive.")
    return sentences


def _confirmed_region(results: Results, model: str) -> list[str]:
    """Return a sentence on a region that the shortcut search found the model to rely on, or no sentence."""
    search = results.siblings.get("shortcuts")
    regions = search.find(REGION, model=model, verdict="suspect") if search else []
    return [
        f"A separate test finds that the model relies on a region {location_of(region.detail)}."
        for region in largest_first(regions)[:1]
    ]


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each model, on what its maps show and which methods pass their tests.

    Without a reliable map to show, the title only counts the methods that pass. The text notes those that are
    inconclusive for some decisions. Its findings are the passing methods' deletion tests, largest first, or
    all the tests that ran if no method passes.
    """
    for number, card in enumerate(results.models, 1):
        standings = _standings(results, card.name)
        passing = _with_standing(standings, SOUND, HALF_TESTED)
        title = _how_many_pass(standings, card.label if len(results.words.domain.models) > 1 else None)
        sentences = []
        region = []
        if passing and has_pictures(results, card.name):
            model = mention(results.words, card.name)
            region = list(_confirmed_region(results, card.name))
            if len(passing) == len(standings):
                sentences = [_how_many_pass(standings, None)]
                title = f"The coloured areas of the saliency maps are the parts that matter to {model}."
            else:
                methods = f"{spelt(len(passing))} of the {spelt(len(standings))} saliency methods"
                title = Subject(capitalised(methods), len(passing) > 1).does(
                    f"highlight the parts that matter to {model}"
                )
                scope = " that could be run" if HALF_TESTED in standings.values() else ""
                sentences = [capitalised(_named(passing).does(f"pass the reliability tests{scope}"))]
        sentences += _doubts(standings)
        weak = {method for case in _plot(results, card.name)["cases"] for method in case.get("weak", ())}
        if patchy := [method for method in passing if method in weak]:
            overall = _named(patchy).does("pass overall, but the tests are inconclusive for some decisions")
            sentences.append(capitalised(overall))
        sentences += region
        if passing:
            sentences.append("A map shows where a model looks, not whether it is right.")
        deletions = [_tests(results, card.name, method)[0] for method in passing]
        exhibits: dict[str, Evidence | None] = {
            f"{card.name} maps": gallery(results, card.name),
            "method" if number == 1 else f"method-{number}": tests(results, card.name),
        }
        findings = largest_first(deletions) or _all_tests(results, card.name)
        yield Claim(title, " ".join(sentences), findings, exhibits, CONTEXT)


def _all_tests(results: Results, model: str) -> list[Finding]:
    """Return the findings of the tests that ran, for every method that gave maps."""
    found = (test for method in _plot(results, model)["methods"] for test in _tests(results, model, method))
    return [test for test in found if test.verdict != NOT_APPLICABLE.name]


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return a bar for each method's deletion test, beside a random map's, or None if none was tested.

    Only the finding's model is drawn. A random map's bar comes last, and is always 50%.
    """
    tested = [item for item in results.find("deletion", model=finding.model) if item.value is not None]
    bars = [Bar(capitalised(NAMES[item.at]), item.figure, PERCENT.value(item), False) for item in tested]
    caption = "Images in which a map's top pixels matter more than random ones"
    return Sketch(caption, [*bars, Bar("A random map", 0.5, "50%", False)]) if bars else None


def _case_group_label(words: Words, model: str, case: PicturedCase) -> str:
    """Return a phrase for a case group's decision and, if the outcome is known, whether it was right.

    A binary decision also names its kind, such as "false positive". A wrong class is followed by the actual
    one.
    """
    decision = case["decision"]
    outcome = case["outcome"]
    if not isinstance(decision, bool):
        predicted = f"predicted “{words.class_name(str(decision))}”"
        if outcome is None:
            return predicted
        if outcome == decision:
            return f"correctly {predicted}"
        return f"{predicted}, but actually “{words.class_name(str(outcome))}”"
    predicted = f"predicted {words.decided(model, decision)}"
    if outcome is None:
        return predicted
    kind = KINDS[decision, bool(outcome)].lower()
    return f"{'correctly' if outcome == decision else 'wrongly'} {predicted} ({kind})"


def _caption(results: Results, model: str, method: str, standing: str) -> str:
    """Return a short phrase on how a method did in its tests.

    It is "reliable" for SOUND, and "passes the deletion test" for HALF_TESTED. Otherwise it names the tests
    that failed or, for UNPROVEN, the questions that they left open.
    """
    tests = _tests(results, model, method)
    if standing == SOUND:
        return "reliable"
    if standing == HALF_TESTED:
        return "passes the deletion test"
    if standing == FAILED:
        failed = [f"the {test.metric} test" for test in tests if test.verdict == spec.UNRELIABLE.name]
        return f"fails {listed(failed)}"
    unsettled = [QUESTIONS[test.metric] for test in tests if test.verdict != spec.PASSED.name]
    return f"unclear {listed(unsettled, 'or')}"


def gallery(results: Results, model: str) -> Gallery | None:
    """Return a row of saliency maps for each case group, or None if no group's image can be shown.

    The maps of a failed or unproven method are shown with a warning. So is a passing method's map that is
    blank or inconclusive for its row. Groups too small to picture are only named in the note.
    """
    words = results.words
    plot = _plot(results, model)
    standings = _standings(results, model)
    cases = [case for case in plot["cases"] if "image" in case]
    if not cases:
        return None

    def picture(case: PicturedCase, method: str) -> Picture:
        result = _caption(results, model, method, standings[method])
        doubt = MARKS.get(standings[method], "")
        if not doubt and method in case["blank"]:
            result = "shows nothing for this row"
            doubt = "Blank here"
        elif not doubt and method in case["weak"]:
            result = "reliable overall, but not for this decision"
            doubt = "Inconclusive here"
        caption = f"{capitalised(NAMES[method])}: {result}"
        return Picture(case["maps"][method], caption, doubt=doubt)

    people = cases[0]["people"]
    first = "One real image" if people == 1 else f"Average of {people} people"
    rows = [
        (
            capitalised(_case_group_label(words, model, case)),
            [Picture(case["image"], first), *(picture(case, method) for method in standings)],
        )
        for case in cases
    ]
    key = "red supports the prediction, and blue opposes it"
    notes = ["Each map has its own scale."]
    if spec.ATTENTION in standings:
        key += " (except for attention)"
        notes.append("For attention, red shows only where the model attends, whatever it predicts.")
    if len(standings) > 1:
        notes.append("Reliable maps can still disagree, so trust most what they agree on.")
    if people > 1:
        notes.append("An average hides anything whose position varies between images.")
    if hidden := [_case_group_label(words, model, case) for case in plot["cases"] if "image" not in case]:
        notes.append(f"Groups of fewer than {COMPOSITE_OF} people are not shown: {listed(hidden)}.")
    return Gallery(f"Saliency maps of {words.in_prose(model)}: {key}", rows, " ".join(notes))


def tests(results: Results, model: str) -> Table:
    """Return a table of each method's deletion and randomisation tests.

    Only the methods that gave maps have a row. A test without a value shows only its badge.
    """

    def cell(finding: Finding) -> Entry:
        if finding.value is None:
            return Entry("", verdict=badge(finding), finding=finding)
        return entry(finding, PERCENT if finding.metric == "deletion" else DECIMAL)

    return Table(
        [
            "Method (results with 95% CI)",
            "Deletion test: images where it beats a random map (needs two thirds)",
            f"Randomisation test: similarity (needs less than {spec.MAX_SIMILARITY})",
        ],
        [
            (capitalised(NAMES[method]), [cell(test) for test in _tests(results, model, method)])
            for method in _plot(results, model)["methods"]
        ],
    )


def remarks(results: Results, model: str) -> list[str]:
    """Return notes on the methods and tests that could not run, and on the settings of those that did."""
    plot = _plot(results, model)
    ran = plot["methods"]
    plan = plot["plan"]
    absent = [item for item in results.find("deletion", model=model) if item.at not in ran]
    found = [
        f"There is no map from {listed((NAMES[item.at] for item in group), 'or')}. {reason}"
        for reason, group in grouped(absent, lambda item: item.text).items()
    ]
    untested = results.find("randomisation", model=model, verdict=NOT_APPLICABLE.name)
    found += dict.fromkeys(str(item.text) for item in untested if item.at in ran)
    if layer := plot["layer"]:
        use = f" in its call number {layer['call'] + 1}" if layer["call"] else ""
        rows, columns = layer["grid"]
        cells = "patches" if layer["has_tokens"] else "cells"
        found.append(
            f"Grad-CAM reads the layer “{layer['name']}” ({layer['kind']}){use}, which has {rows} × "
            f"{columns} {cells}."
        )
    if spec.INTEGRATED_GRADIENTS in ran:
        found.append(f"Integrated gradients take {plan['steps']} steps from the average image.")
    if spec.SHAPLEY in ran:
        found.append(
            f"Shapley values use a grid of {plan['side']} × {plan['side']} regions, revealed over the "
            f"average image in {2 * plan['orders']} random orders."
        )
    return found


def has_pictures(results: Results, model: str) -> bool:
    """Whether any of the model's case groups has enough people to be pictured."""
    return any("image" in case for case in _plot(results, model)["cases"])


def has_attention(results: Results) -> bool:
    """Whether any model has attention maps, as only a transformer does."""
    return any(spec.ATTENTION in _plot(results, card.name)["methods"] for card in results.models)


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell that counts the methods that pass, including those that are HALF_TESTED.

    If none passes, it has the tests' gravest badge. Otherwise it has no badge, since readers would take a
    pass as a verdict on the model. It notes if only the deletion test supports the count.
    """
    standings = _standings(results, model)
    count = len(_with_standing(standings, SOUND, HALF_TESTED))
    text = f"{count} of {len(standings)}"
    if not count:
        return Entry(text, verdict=gravest(_all_tests(results, model)))
    return Entry(text, () if _with_standing(standings, SOUND) else ("deletion test only",))


SCORECARD = [Question("How many saliency methods pass the tests of their maps?", _cell)]
