"""The reference of metrics and verdicts that ends docs/findings.md, from the specs."""

from collections.abc import Iterator
from typing import Any, get_args

from auditfolio.specs.registry import REPORTERS
from auditfolio.specs.spec import STATUS, Metric

START = "## Metrics and verdicts\n"
INTRODUCTION = """
This section is written from the specs by `make docs`. A gate can name any verdict but a pass. Metrics marked
† are about the table, and have no `model`.
"""


def with_current_reference(page: str) -> str:
    """Return the page with everything from START on written afresh, for the built-in analyses.

    A page that lacks that heading has the section appended.
    """
    sections: list[tuple[str, tuple[Metric[Any], ...]]] = [("Any analysis", (STATUS,))]
    sections += [(f"`{name}`", spec.metrics) for name, spec in REPORTERS.items() if not spec.run]
    lines = [line for title, metrics in sections for line in _section(title, metrics)]
    return page.partition(START)[0] + START + INTRODUCTION + "\n".join(lines) + "\n"


def _section(title: str, metrics: tuple[Metric[Any], ...]) -> Iterator[str]:
    """Yield the Markdown lines of one analysis: a table of its metrics, then a list of its verdicts."""
    yield from (
        "",
        f"### {title}",
        "",
        "| Metric | Is | Unit | Verdicts | Extra fields |",
        "|---|---|---|---|---|",
    )
    for metric in metrics:
        kinds = get_args(metric.detail) or (metric.detail,)
        fields = [field.alias or name for kind in kinds for name, field in kind.model_fields.items()]
        verdicts = _listed([verdict.name for verdict in metric.verdicts])
        name = f"`{metric.name}` †" if metric.of_table else f"`{metric.name}`"
        yield f"| {name} | {metric.meaning} | {metric.unit} | {verdicts} | {_listed(fields)} |"
    if verdicts_given := dict.fromkeys(verdict for metric in metrics for verdict in metric.verdicts):
        yield ""
        yield from (f"- `{verdict.name}` ({verdict.tone}): {verdict.meaning}." for verdict in verdicts_given)


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in dict.fromkeys(names))
