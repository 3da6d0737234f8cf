"""A model's operating point in one table: sensitivity, specificity, PPV and NPV, overall and by group."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.results import Results, grouped
from auditfolio.site_builder.text.numbers import PERCENT, set_aside

RATES = {"true_positive_rate": "Sensitivity", "specificity": "Specificity", "precision": "PPV", "npv": "NPV"}


def table(results: Results, model: str) -> Table:
    """Return a row for everyone, for each group of a single sensitive attribute, and for each stratum.

    `results` are those of `performance`. The other rows come from `fairness` and `strata`, if those were run.
    The table has no rows if the model has no sensitivity.
    """
    rows: dict[str, list[Entry]] = {}
    for label, findings in _rates(results, model):
        by_metric = {finding.metric: finding for finding in findings}
        rows.setdefault(label, [rate_cell(by_metric.get(metric)) for metric in RATES])
    return Table(
        ["Operating point, with 95% CI", *RATES.values()], list(rows.items()), name="operating point"
    )


def _rates(results: Results, model: str) -> Iterator[tuple[str, list[Finding]]]:
    """Yield each row's label, with its findings of RATES."""
    words = results.words
    if not (overall := results.find(*RATES, model=model)):
        return
    yield f"All {words.rows}", overall
    for name in ("fairness", "strata"):
        sibling = results.siblings.get(name)
        if sibling is None or sibling.output != results.output:
            continue
        found = grouped(sibling.find(*RATES, model=model), lambda rate: (rate.feature, rate.group))
        for (feature, group), findings in found.items():
            if len(words.parts(feature)) == 1:
                yield f"{words.label(feature)}: {words.group(feature, group)}", findings


def rate_cell(rate: Finding | None) -> Entry:
    """Return a cell with a rate, its interval and its denominator. It is a dash for None."""
    if rate is None:
        return Entry("–")
    size = "" if rate.value is None or rate.n is None else f"n = {rate.n:,}"
    notes = filter(None, [PERCENT.interval(rate), size, set_aside(rate)])
    return Entry(PERCENT.value(rate), tuple(notes), badge(rate) if rate.value is None else None, finding=rate)
