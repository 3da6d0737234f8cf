"""One feature's effect as a small chart, titled with the way that it runs."""

from collections.abc import Sequence
from statistics import fmean

from auditfolio.findings import MISSING, Cell, Finding
from auditfolio.site_builder.charts.figure import Chart
from auditfolio.site_builder.charts.lines import dependence
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT, POINTS, Style, listed
from auditfolio.site_builder.text.words import Words

# Half a point, which is not worth a direction.
FLAT = 0.005
# A curve runs one way if its ends are apart by this share of its whole span.
ONE_WAY = 0.7
STILL = "barely moves"

# Each model's figure at each value, in the values' order.
Curves = dict[str | None, dict[Cell | None, float]]


def multiple(
    results: Results, findings: Sequence[Finding], method: str, y_title: str, style: Style
) -> Chart | None:
    return dependence(results, findings, f"{method}: {direction(results.words, findings)}", y_title, style)


def direction(words: Words, findings: Sequence[Finding]) -> str:
    """Which way one feature's findings run along `at`, as a sentence without its full stop."""
    feature = findings[0].feature
    curves: Curves = {
        model: {finding.at: finding.figure for finding in group}
        for model, group in grouped(findings, lambda finding: finding.model).items()
    }
    means = {
        at: fmean(item.figure for item in group)
        for at, group in grouped(findings, lambda item: item.at).items()
    }
    known = [mean for at, mean in means.items() if at != MISSING]
    column = words.columns[feature]
    if column.kind == "category" or len(known) < 2 or (len(known) == 2 and column.names):
        return _between_levels(words, feature, curves, means)
    text = _along(words, feature, curves)
    if MISSING in means and not min(known) - FLAT <= means[MISSING] <= max(known) + FLAT:
        text += f"; where that is not recorded, the chance is {PERCENT.number(means[MISSING])}"
    return text


def way(curve: list[float]) -> str:
    span, change = max(curve) - min(curve), curve[-1] - curve[0]
    if span < FLAT:
        return STILL
    if abs(change) >= ONE_WAY * span:
        return "rises" if change > 0 else "falls"
    peak, trough = max(curve) - max(curve[0], curve[-1]), min(curve[0], curve[-1]) - min(curve)
    if min(peak, trough) > (1 - ONE_WAY) * span / 2:
        return "wavers"
    return "rises then falls" if peak > trough else "falls then rises"


def _along(words: Words, feature: str | None, curves: Curves) -> str:
    lines = {
        model: [figure for at, figure in curve.items() if at != MISSING] for model, curve in curves.items()
    }
    ways: dict[str, list[str | None]] = {}
    for model, line in lines.items():
        ways.setdefault(way(line), []).append(model)
    grows = "gets later" if words.columns[feature].kind == "date" else "goes up"
    opening = f"As {words.quoted(feature)} {grows}, the chance of {words.positive}"
    if len(ways) > 1:
        commonest = sorted(ways, key=lambda name: (name == STILL, -len(ways[name])))
        return f"{opening} {'; '.join(f'{name} for {words.models(ways[name])}' for name in commonest)}"
    (shared,) = ways
    if shared not in ("rises", "falls"):
        return f"{opening} {shared}"
    return f"{opening} {shared} by {_points([abs(line[-1] - line[0]) for line in lines.values()])}"


def _between_levels(
    words: Words, feature: str | None, curves: Curves, means: dict[Cell | None, float]
) -> str:
    if all(max(curve.values()) - min(curve.values()) < FLAT for curve in curves.values()):
        return f"With {words.quoted(feature)}, the chance of {words.positive} {STILL}"
    low, high = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
    gaps = {model: curve[high] - curve[low] for model, curve in curves.items()}
    against = listed(words.model(model) for model, gap in gaps.items() if gap <= -FLAT)
    return (
        f"With {words.quoted(feature)} set to “{words.value(feature, high)}” rather than "
        f"“{words.value(feature, low)}”, the chance of {words.positive} is higher by "
        f"{_points(list(gaps.values()))}" + (f", but lower for {against}" if against else "")
    )


def _points(changes: list[float]) -> str:
    mean = fmean(changes)
    return POINTS.between([mean], 0 if mean > 0.1 else 1) + (
        " (the models' mean)" if len(changes) > 1 else ""
    )
