"""The names of the built-in verdicts, as a type. Each spec gives the meaning and the tone of its own."""

from typing import TYPE_CHECKING, Literal

BuiltInVerdict = Literal[
    "better",
    "consistent",
    "contradicted",
    "differs",
    "disparity",
    "dominant",
    "drifted",
    "failed",
    "falls_short",
    "fragile",
    "inconclusive",
    "leans_on_date",
    "lowers",
    "miscalibrated",
    "narrower",
    "no_effect",
    "no_overlap",
    "none",
    "not_applicable",
    "not_identified",
    "not_needed",
    "not_run",
    "passed",
    "permitted",
    "poor",
    "raises",
    "returned",
    "slight",
    "suspect",
    "too_few",
    "unread",
    "unreliable",
    "weak",
    "within_tolerance",
    "worse",
]

# The type checker rejects a misspelt verdict. At run time, an extension may declare verdicts of its own.
if TYPE_CHECKING:
    VerdictName = BuiltInVerdict
else:
    VerdictName = str
