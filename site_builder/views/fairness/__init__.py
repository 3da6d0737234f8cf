"""The view of the fairness analysis: whether a model treats groups alike.

A test is a finding that compares a group with its reference group, or that changes only a sensitive attribute
(the counterfactual flip test, whose failure is called a use). A concern is one notable test, across the
models that show it.
"""

from auditfolio.site_builder.components.scorecard import Question
from auditfolio.site_builder.views.fairness.carriers import carriers
from auditfolio.site_builder.views.fairness.chart import rates_chart
from auditfolio.site_builder.views.fairness.concerns import attributes, moot, of_model
from auditfolio.site_builder.views.fairness.counts import audit_table, misses, selection, unknowns
from auditfolio.site_builder.views.fairness.phrases import impact_rule, tolerances
from auditfolio.site_builder.views.fairness.sentences import describe
from auditfolio.site_builder.views.fairness.sketch import sketch
from auditfolio.site_builder.views.fairness.stories import claims, further, state
from auditfolio.site_builder.views.fairness.summary import tallies, tally, without_disparity
from auditfolio.site_builder.views.fairness.tables import by_group, left_off, overview, scorecard_cell
from auditfolio.site_builder.views.fairness.uses import flip_direction, switches, untested
from auditfolio.site_builder.views.fairness.within_strata import rates_table

__all__ = [
    "attributes",
    "audit_table",
    "by_group",
    "carriers",
    "claims",
    "describe",
    "flip_direction",
    "further",
    "impact_rule",
    "left_off",
    "misses",
    "moot",
    "of_model",
    "overview",
    "rates_chart",
    "rates_table",
    "selection",
    "sketch",
    "state",
    "switches",
    "tallies",
    "tally",
    "tolerances",
    "unknowns",
    "untested",
    "without_disparity",
]

PRIVACY_NOTE = "Every verdict still uses all rows."
SCORECARD = [Question("Is any group treated worse (fairness)?", scorecard_cell)]
