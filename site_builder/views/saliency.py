"""The view of saliency maps for images, and of the deletion and randomisation tests that check them."""

from collections.abc import Iterator
from typing import Any

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Bar, Sketch
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CONTEXT, Headline
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, capitalised, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses import saliency as spec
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
# A method's standing on one model, after the deletion and randomisation tests.
SOUND = "sound"
HALF_TESTED = "half tested"
UNPROVEN = "unproven"
FAILED = "failed"
MARKS = {UNPROVEN: "Unproven", FAILED: "Do not rely on it"}
# By (decision, outcome).
KINDS = {
    (True, True): "True positives",
    (True, False): "False positives",
    (False, True): "False negatives",
    (False, False): "True negatives",
}


def describe(finding: Finding, words: Words) -> str:
    name = NAMES[finding.at]
    model = words.model(finding.model)
    if finding.value is None:
        return f"There are too few images for the {finding.metric} test of {name} on {model}."
    if finding.metric == "deletion":
        return (
            f"For {model}, deleting the top pixels of {name} weakens the decision more than deleting the "
            f"same shape elsewhere in {PERCENT.full(finding)} of images; chance gives 50%."
        )
    return (
        f"With the weights of {model} randomised, the maps of {name} keep a likeness of "
        f"{DECIMAL.full(finding)}, where 1 is no change."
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


def _methods_with_standing(results: Results, model: str, *wanted: str) -> list[str]:
    """Return the display names of the methods that have one of the wanted standings."""
    return [NAMES[method] for method, standing in _standings(results, model).items() if standing in wanted]


def _summary(results: Results, model: str) -> str:
    """Return a clause, to follow the model's name, on which methods pass their tests."""
    sound = _methods_with_standing(results, model, SOUND)
    half = _methods_with_standing(results, model, HALF_TESTED)
    if not sound and not half:
        return "no heat map is shown to be reliable"
    doubted = _methods_with_standing(results, model, FAILED, UNPROVEN)
    tests = "both tests" if sound else "the one test that could be run"
    weak = {NAMES[method] for case in _plot(results, model)["cases"] for method in case.get("weak", ())}
    if weak & {*sound, *half}:
        tests += ", though not all for every decision"
    summary = f"the maps of {listed(sound or half)} pass {tests}"
    if doubted:
        summary += f"; do not rely on {listed(doubted, 'or')}"
    return summary


def answer(results: Results) -> str:
    models = results.models
    caution = "A map alone proves no shortcut."
    if len(models) == 1:
        return f"{capitalised(_summary(results, models[0].name))}. {caution}"
    sound = [_methods_with_standing(results, card.name, SOUND, HALF_TESTED) for card in models]
    if shared := [name for name in sound[0] if all(name in each for each in sound)]:
        return f"For every model, the maps of {listed(shared)} pass the tests that could be run. {caution}"
    return f"No method's maps pass their tests for every model: see the mark on each picture. {caution}"


def headlines(results: Results) -> Iterator[Headline]:
    for card in results.models:
        yield Headline(CONTEXT, None, f"{card.label}: {_summary(results, card.name)}.")


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return a bar for each method's deletion test, beside chance, or None if none was tested."""
    tested = [item for item in results.find("deletion", model=finding.model) if item.value is not None]
    bars = [Bar(capitalised(NAMES[item.at]), item.figure, PERCENT.value(item), False) for item in tested]
    caption = "Images in which a map's top pixels matter more than random ones"
    return Sketch(caption, [*bars, Bar("Chance", 0.5, "50%", False)]) if bars else None


def _case_group_label(words: Words, model: str, case: PicturedCase) -> str:
    """Return a phrase for a case group's decision and, if the outcome is known, whether it was right."""
    decision = case["decision"]
    outcome = case["outcome"]
    if not isinstance(decision, bool):
        called = f"called “{words.class_name(str(decision))}”"
        if outcome is None:
            return called
        if outcome == decision:
            return f"rightly {called}"
        return f"wrongly {called} for “{words.class_name(str(outcome))}”"
    called = f"called {words.decided(model, decision)}"
    if outcome is None:
        return called
    kind = KINDS[decision, bool(outcome)].lower()
    return f"{'rightly' if outcome == decision else 'wrongly'} {called} ({kind})"


def _caption(results: Results, model: str, method: str, standing: str) -> str:
    """Return a short phrase on how a method did in its tests."""
    tests = _tests(results, model, method)
    if standing in (SOUND, HALF_TESTED):
        wins = PERCENT.number(tests[0].value, 0)
        caveat = "; not randomised" if standing == HALF_TESTED else ""
        return f"beats random in {wins} of all tested{caveat}"
    if standing == FAILED:
        return f"fails {listed(test.metric for test in tests if test.verdict == spec.UNRELIABLE.name)}"
    return f"{listed(test.metric for test in tests if test.verdict != spec.PASSED.name)} not settled"


def gallery(results: Results, model: str) -> Gallery | None:
    """Return a row of saliency maps for each case group, or None if no group's image can be shown."""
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
            result = "passes overall, but not for this decision"
            doubt = "Unproven here"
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
    notes = ["Red speaks for the row's decision, and blue against it. Each map has its own scale."]
    if spec.ATTENTION in standings:
        notes.append("Attention's red is only where it attends, whatever the decision.")
    if len(standings) > 1:
        notes.append("Maps that pass can still disagree: trust most what they share.")
    if people > 1:
        notes.append("An average hides whatever moves from image to image.")
    if hidden := [_case_group_label(words, model, case) for case in plot["cases"] if "image" not in case]:
        notes.append(f"Not shown, as fewer than {COMPOSITE_OF} people: those {listed(hidden)}.")
    return Gallery(_title(results, model), rows, " ".join(notes))


def _title(results: Results, model: str) -> str:
    """Return the gallery's title. If several methods pass both tests, it names the best at deletion."""
    label = results.words.model(model)
    standings = _standings(results, model)
    sound = [_tests(results, model, at)[0] for at, standing in standings.items() if standing == SOUND]
    if len(sound) < 2:
        return f"{label}: {_summary(results, model)}"
    best = NAMES[max(sound, key=size).at]
    return f"{label}: {len(sound)} of {len(standings)} methods pass both tests, led by {best}"


def tests(results: Results, model: str) -> Table:
    """Return a table of each method's deletion and randomisation tests."""

    def cell(finding: Finding) -> Entry:
        if finding.value is None:
            return Entry("", verdict=badge(finding), finding=finding)
        return entry(finding, PERCENT if finding.metric == "deletion" else DECIMAL)

    return Table(
        [
            "Method",
            "Deletion: beats random in (must be over 50%)",
            "Randomisation: likeness (must be under 0.5)",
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
        f"No map by {listed((NAMES[item.at] for item in group), 'or')}. {reason}"
        for reason, group in grouped(absent, lambda item: item.text).items()
    ]
    untested = results.find("randomisation", model=model, verdict=NOT_APPLICABLE.name)
    found += dict.fromkeys(str(item.text) for item in untested if item.at in ran)
    if layer := plot["layer"]:
        use = f", at use {layer['call'] + 1} of it" if layer["call"] else ""
        rows, columns = layer["grid"]
        cells = "patches" if layer["has_tokens"] else "cells"
        found.append(
            f"Grad-CAM reads the layer “{layer['name']}” ({layer['kind']}){use}, of {rows} × {columns} "
            f"{cells}."
        )
    if spec.INTEGRATED_GRADIENTS in ran:
        found.append(f"Integrated gradients take {plan['steps']} steps from the average image.")
    if spec.SHAPLEY in ran:
        found.append(
            f"Shapley values are of {plan['side']} × {plan['side']} regions, revealed in "
            f"{2 * plan['orders']} orders over the average image."
        )
    return found


def has_attention(results: Results) -> bool:
    """Whether any model has attention maps, as only a transformer does."""
    return any(spec.ATTENTION in _plot(results, card.name)["methods"] for card in results.models)


def _cell(results: Results, model: str) -> Entry:
    """Return the scorecard cell that counts the methods that pass.

    It never has a pass badge, which readers would take as a verdict on the model.
    """
    count = len(_methods_with_standing(results, model, SOUND, HALF_TESTED))
    ran = _plot(results, model)["methods"]
    if count:
        is_half = not _methods_with_standing(results, model, SOUND)
        notes = ("by deletion alone",) if is_half else ()
        return Entry(f"{count} of {len(ran)}", notes)
    return Entry(
        f"0 of {len(ran)}", verdict=gravest(item for at in ran for item in _tests(results, model, at))
    )


SCORECARD = [Question("How many kinds of heat map pass their tests?", _cell)]
