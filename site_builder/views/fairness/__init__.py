"""The view of the fairness analysis: whether a model treats groups alike.

A test is a finding that compares a group with its reference group, or that changes only a sensitive attribute
(causal discrimination, called a use). A concern is one notable test, across the models that show it.
"""

from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.views.fairness.chart import rates_chart
from auditfolio.site_builder.views.fairness.concerns import LISTED, attributes, concerns, moot, of_model
from auditfolio.site_builder.views.fairness.counts import audit_table, misses, selection, unknowns
from auditfolio.site_builder.views.fairness.sentences import describe, tolerances
from auditfolio.site_builder.views.fairness.sketch import sketch
from auditfolio.site_builder.views.fairness.statements import state
from auditfolio.site_builder.views.fairness.summary import (
    answer,
    carriers,
    headlines,
    tallies,
    tally,
    widest_unnamed,
)
from auditfolio.site_builder.views.fairness.tables import (
    by_group,
    left_off,
    overview,
    switches,
    tests_cell,
    untested,
)

__all__ = [
    "LISTED",
    "answer",
    "attributes",
    "audit_table",
    "by_group",
    "carriers",
    "concerns",
    "describe",
    "headlines",
    "left_off",
    "misses",
    "moot",
    "of_model",
    "overview",
    "rates_chart",
    "selection",
    "sketch",
    "state",
    "switches",
    "tallies",
    "tally",
    "tolerances",
    "unknowns",
    "untested",
    "widest_unnamed",
]

PRIVACY_NOTE = "Every verdict still rests on all rows."
SCORECARD = [
    Question("Does it treat groups differently?", lambda results, model: tests_cell(results, model=model))
]
