"""The view of robustness for tables: how easily small perturbations flip decisions, and data drift."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import Question, can_be_called
from auditfolio.site_builder.components.sketches import Sketch
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.words import Words
from auditfolio.site_builder.views.robustness import drift, noise
from auditfolio.specs.spec import EVERY_TASK
from auditfolio.specs.tasks import Family, tasks_of

TITLES: dict[Family, tuple[str, str]] = {
    "regression": ("Robustness", "Does noise change the predictions, and has the data drifted?")
}
SCORECARD = [
    Question(
        "How many decisions does slight noise flip?",
        noise.cell,
        tasks=EVERY_TASK - tasks_of("regression"),
        applies_to=can_be_called,
    ),
    Question(
        "How much does slight noise change a prediction?",
        noise.cell,
        tasks=tasks_of("regression"),
        applies_to=can_be_called,
    ),
    Question("Has the data drifted since training?", drift.cell, of_table=True, applies_to=drift.applies_to),
]


def describe(finding: Finding, words: Words) -> str:
    """Return the sentences of `noise.describe` for a perturbation, and otherwise of `drift.describe`."""
    words = words.whole.of_output(finding.output)
    return (
        noise.describe(finding, words) if finding.metric in noise.METRICS else drift.describe(finding, words)
    )


def claims(results: Results) -> Iterator[Claim]:
    """Yield the claims on noise and then on drift, with any problem first.

    If there are none, one claim says that drift could not be measured.
    """
    found = [*noise.claims(results), *drift.claims(results)]
    if not found:
        yield Claim("Drift could not be measured.", "There are too few rows.")
    yield from sorted(found, key=lambda claim: not claim.is_problem)


def sketch(finding: Finding, results: Results) -> Sketch | None:
    """Return bars that show a drift against its baseline, or None for noise."""
    return None if finding.metric in noise.METRICS else drift.sketch(finding, results)
