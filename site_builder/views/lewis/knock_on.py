"""Where knock-on effects make LEWIS favour the value that partial dependence does not."""

from itertools import pairwise

from auditfolio.findings import Cell, Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.leaders import is_clear
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import listed
from auditfolio.site_builder.text.quantifiers import largest_first, spelt
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.lewis.sentences import BOTH, contrasted_values
from auditfolio.specs.analyses.lewis import Contrast

# Partial dependence favours a value if it is ahead by this share of the output's scale.
MIN_LEAD = 0.005
# The most descendants that a sentence names.
MOST_NAMED = 3


def _height(curve: dict[Cell | None, float], at: Cell) -> float | None:
    """Return a partial dependence curve's value at `at`, interpolating between its points for a number.

    It is None for a category that the curve lacks, and for a number outside its range.
    """
    if at in curve:
        return curve[at]
    if isinstance(at, str):
        return None
    points = sorted((x, y) for x, y in curve.items() if isinstance(x, int | float))
    for (left, left_height), (right, right_height) in pairwise(points):
        if left < at < right:
            return left_height + (right_height - left_height) * (at - left) / (right - left)
    return None


def _is_reversed(results: Results, score: Finding[Contrast]) -> bool:
    """Whether partial dependence, which changes the feature alone, favours the score's worse value.

    The lead must exceed MIN_LEAD of the output's scale. It is False if partial dependence did not run for
    this output, or if its curve does not cover both values.
    """
    dependence = results.siblings.get("partial_dependence")
    if dependence is None or dependence.output != results.output:
        return False
    points = dependence.find("mean_prediction", model=score.model, feature=score.feature)
    curve = {point.at: point.figure for point in points if point.value is not None}
    better, worse = (_height(curve, cell) for cell in score.detail.set_to)
    if better is None or worse is None:
        return False
    lead = worse - better if results.words.favours_positive else better - worse
    return lead > MIN_LEAD * results.words.scale


def _descendants(score: Finding[Contrast], words: Words) -> str:
    """Return the quoted inputs that change with the feature, as a list in prose.

    If two or more come after the first MOST_NAMED, those are only counted.
    """
    labels = [words.quoted(name) for name in score.detail.redrawn]
    if len(labels) > MOST_NAMED + 1:
        labels[MOST_NAMED:] = [f"{spelt(len(labels) - MOST_NAMED)} other features"]
    return listed(labels)


def reversals(results: Results) -> Claim | None:
    """Return the claim that knock-on effects reverse some features' direction, or None if they do not.

    Only overall scores that come from rescoring and are clearly above zero count. It quotes the largest.
    """
    words = results.words
    found = largest_first(
        score
        for score in results.find(BOTH, group=None, row=None, rescored=True)
        if score.detail.redrawn and is_clear(score) and _is_reversed(results, score)
    )
    if not found:
        return None
    quoted = found[0]
    feature = words.quoted(quoted.feature)
    count = len({score.feature for score in found})
    features = feature if count == 1 else f"{spelt(count)} features"
    better, worse = contrasted_values(quoted, words)
    text = (
        f"For {words.model(quoted.model)}, partial dependence changes {feature} alone and favours “{worse}”. "
        f"LEWIS also lets {_descendants(quoted, words)} respond, and then “{better}” is favoured."
    )
    rows = []
    for (name, *values), group in grouped(
        found, lambda score: (score.feature, *contrasted_values(score, words))
    ).items():
        models = (listed(words.model(score.model) for score in group),)
        with_effects = Entry(values[0], (f"through {_descendants(group[0], words)}",))
        rows.append((words.label(name), [Entry(values[1], models), with_effects]))
    table = Table(["Feature", "Favoured when changed alone", "Favoured with knock-on effects"], rows)
    title = f"Knock-on effects can change which value of {features} is favoured."
    return Claim(title, text, found, {"knock-on effects": table})
