"""Heat maps of images, and which to believe."""

from collections.abc import Iterator
from typing import Any

from auditfolio.findings import Finding
from auditfolio.privacy_limits import COMPOSITE_OF
from auditfolio.site_builder.components.badges import badge, gravest
from auditfolio.site_builder.components.headlines import CONTEXT, Headline
from auditfolio.site_builder.components.pictures import Gallery, Picture
from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.components.sketches import Bar, Sketch
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import DECIMAL, PERCENT, listed
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses import saliency as spec
from auditfolio.specs.spec import NOT_APPLICABLE

NAMES: dict[Any, str] = {
    spec.GRAD_CAM: "Grad-CAM",
    spec.INTEGRATED_GRADIENTS: "integrated gradients",
    spec.LRP: "LRP",
    spec.SHAPLEY: "Shapley values",
    spec.ATTENTION: "attention",
}
TESTS = ("deletion", "randomisation")
# A method's standing on one model.
SOUND, HALF_TESTED, UNPROVEN, FAILED = "sound", "half tested", "unproven", "failed"
MARKS = {UNPROVEN: "Unproven", FAILED: "Do not rely on it"}
KINDS = {
    (True, True): "True positives",
    (True, False): "False positives",
    (False, True): "False negatives",
    (False, False): "True negatives",
}


def describe(finding: Finding, words: Words) -> str:
    name, model = NAMES[finding.at], words.model(finding.model)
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


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def _plot(results: Results, model: str) -> dict[str, Any]:
    return results.artifacts[model].plot


def _tests(results: Results, model: str, method: str) -> list[Finding]:
    return results.find(*TESTS, model=model, at=method)


def _standings(results: Results, model: str) -> dict[str, str]:
    """Of the methods that ran."""

    def standing(method: str) -> str:
        verdicts = tuple(test.verdict for test in _tests(results, model, method))
        if spec.UNRELIABLE.name in verdicts:
            return FAILED
        passed = spec.PASSED.name
        known: dict[Any, str] = {(passed, passed): SOUND, (passed, NOT_APPLICABLE.name): HALF_TESTED}
        return known.get(verdicts, UNPROVEN)

    return {method: standing(method) for method in _plot(results, model)["methods"]}


def _having(results: Results, model: str, *wanted: str) -> list[str]:
    return [NAMES[method] for method, standing in _standings(results, model).items() if standing in wanted]


def _summary(results: Results, model: str) -> str:
    """To follow the model's name."""
    sound, half = _having(results, model, SOUND), _having(results, model, HALF_TESTED)
    if not sound and not half:
        return "no heat map is shown to be reliable"
    doubted = _having(results, model, FAILED, UNPROVEN)
    tests = "both tests" if sound else "the one test that could be run"
    weak = {NAMES[method] for case in _plot(results, model)["cases"] for method in case.get("weak", ())}
    tests += ", though not all for every decision" * bool(weak & {*sound, *half})
    return f"the maps of {listed(sound or half)} pass {tests}" + (
        f"; do not rely on {listed(doubted, 'or')}" if doubted else ""
    )


def answer(results: Results) -> str:
    models, caution = results.models, "A map alone proves no shortcut."
    if len(models) == 1:
        return f"{_capital(_summary(results, models[0].name))}. {caution}"
    sound = [_having(results, card.name, SOUND, HALF_TESTED) for card in models]
    if shared := [name for name in sound[0] if all(name in each for each in sound)]:
        return f"For every model, the maps of {listed(shared)} pass the tests that could be run. {caution}"
    return f"No method's maps pass their tests for every model: see the mark on each picture. {caution}"


def headlines(results: Results) -> Iterator[Headline]:
    for card in results.models:
        yield Headline(CONTEXT, None, f"{card.label}: {_summary(results, card.name)}.")


def sketch(finding: Finding, results: Results) -> Sketch | None:
    tested = [item for item in results.find("deletion", model=finding.model) if item.value is not None]
    bars = [Bar(_capital(NAMES[item.at]), item.figure, PERCENT.value(item), False) for item in tested]
    caption = "Images in which a map's top pixels matter more than random ones"
    return Sketch(caption, [*bars, Bar("Chance", 0.5, "50%", False)]) if bars else None


def _kind(words: Words, model: str, case: dict[str, Any]) -> str:
    decision, outcome = case["decision"], case["outcome"]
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
    return f"{'rightly' if outcome == decision else 'wrongly'} {called} ({KINDS[decision, outcome].lower()})"


def _caption(results: Results, model: str, method: str, standing: str) -> str:
    tests = _tests(results, model, method)
    if standing in (SOUND, HALF_TESTED):
        wins = PERCENT.number(tests[0].value, 0)
        return f"beats random in {wins} of all tested" + "; not randomised" * (standing == HALF_TESTED)
    if standing == FAILED:
        return f"fails {listed(test.metric for test in tests if test.verdict == spec.UNRELIABLE.name)}"
    return f"{listed(test.metric for test in tests if test.verdict != spec.PASSED.name)} not settled"


def gallery(results: Results, model: str) -> Gallery | None:
    words, plot, standings = results.words, _plot(results, model), _standings(results, model)
    cases = [case for case in plot["cases"] if "image" in case]
    if not cases:
        return None

    def picture(case: dict[str, Any], method: str) -> Picture:
        said, doubt = _caption(results, model, method, standings[method]), MARKS.get(standings[method], "")
        if not doubt and method in case["blank"]:
            said, doubt = "shows nothing for this row", "Blank here"
        elif not doubt and method in case["weak"]:
            said, doubt = "passes overall, but not for this decision", "Unproven here"
        caption = f"{_capital(NAMES[method])}: {said}"
        return Picture(case["maps"][method], caption, doubt=doubt)

    people = cases[0]["people"]
    first = "One real image" if people == 1 else f"Average of {people} people"
    rows = [
        (
            _capital(_kind(words, model, case)),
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
    if hidden := [_kind(words, model, case) for case in plot["cases"] if "image" not in case]:
        notes.append(f"Not shown, as fewer than {COMPOSITE_OF} people: those {listed(hidden)}.")
    return Gallery(_title(results, model), rows, " ".join(notes))


def _title(results: Results, model: str) -> str:
    label, standings = results.words.model(model), _standings(results, model)
    sound = [_tests(results, model, at)[0] for at, standing in standings.items() if standing == SOUND]
    if len(sound) < 2:
        return f"{label}: {_summary(results, model)}"
    best = NAMES[max(sound, key=size).at]
    return f"{label}: {len(sound)} of {len(standings)} methods pass both tests, led by {best}"


def tests(results: Results, model: str) -> Table:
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
            (_capital(NAMES[method]), [cell(test) for test in _tests(results, model, method)])
            for method in _plot(results, model)["methods"]
        ],
    )


def remarks(results: Results, model: str) -> list[str]:
    """What could not run, and how the rest did."""
    plot = _plot(results, model)
    ran, plan = plot["methods"], plot["plan"]
    absent = [item for item in results.find("deletion", model=model) if item.at not in ran]
    found = [
        f"No map by {listed((NAMES[item.at] for item in group), 'or')}. {reason}"
        for reason, group in grouped(absent, lambda item: item.text).items()
    ]
    untested = results.find("randomisation", model=model, verdict=NOT_APPLICABLE.name)
    found += dict.fromkeys(str(item.text) for item in untested if item.at in ran)
    if layer := plot["layer"]:
        use = f", at use {layer['call'] + 1} of it" * bool(layer["call"])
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
    return any(spec.ATTENTION in _plot(results, card.name)["methods"] for card in results.models)


def _cell(results: Results, model: str) -> Entry:
    """It bears no pass, which on a scorecard would read as the model's."""
    count, ran = len(_having(results, model, SOUND, HALF_TESTED)), _plot(results, model)["methods"]
    if count:
        is_half = not _having(results, model, SOUND)
        return Entry(f"{count} of {len(ran)}", ("by deletion alone",) * is_half)
    return Entry(
        f"0 of {len(ran)}", verdict=gravest(item for at in ran for item in _tests(results, model, at))
    )


SCORECARD = [Question("How many kinds of heat map pass their tests?", _cell)]
