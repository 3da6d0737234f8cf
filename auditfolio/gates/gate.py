"""A gate as a study states it: which findings it selects, and which of those breach it."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, model_validator

from auditfolio.findings import FlatFinding
from auditfolio.gates.selector import Selector
from auditfolio.schema import Text
from auditfolio.specs.spec import FAILED, STATUS


def _flag_or_groups(given: Any) -> Any:
    """Parse `allow_undecided`. Booleans, lists and tuples pass through unchanged.

    The words true and false, in any case, become booleans. Anything else, even yes or 1, is a list of one
    group.
    """
    if isinstance(given, bool | list | tuple):
        return given
    return {"true": True, "false": False}.get(str(given).lower(), [given])


FlagOrGroups = Annotated[
    bool | list[Text], BeforeValidator(_flag_or_groups, json_schema_input_type=bool | str | list[Text])
]


class Gate(Selector):
    """A [gate](gates.md) is a condition on the findings that it selects.

    Give it either a `verdict` that none may have, or the limits `min` and `max` on their values.
    """

    interval: bool = False
    """Set it to `true` if the [whole 95% confidence interval](gates.md#the-whole-interval) must lie within
    the limits, and not only the estimate.
    """

    allow_undecided: FlagOrGroups = False
    """Lets the gate pass [despite a lack of evidence](gates.md#accepting-a-lack-of-evidence). Give `true`, or
    list the groups, classes or periods that need no evidence.
    """

    @model_validator(mode="after")
    def _check(self) -> Self:
        """Raise ValueError unless the gate has either a verdict or a limit. Only a limit takes `interval`."""
        if self.has_limit == bool(self.verdict):
            raise ValueError("give either a verdict, or min or max")
        if self.interval and self.verdict:
            raise ValueError("interval applies only to min and max. A verdict already rests on the interval")
        return self

    def __str__(self) -> str:
        """Describe what the gate selects and demands, leaving out `allow_undecided`.

        An example is "performance auc (model svm): at least 0.7". A gate on a verdict demands that no finding
        may have it.
        """
        if self.verdict:
            return f"{self.subject}: no finding may be “{self.verdict}”"
        return f"{self.subject}: {self.limits}{', over the whole interval' if self.interval else ''}"

    def judged_values(self, finding: FlatFinding) -> list[float]:
        """Return the figures that must meet the limits: the value and, with `interval`, the known ends."""
        figures = [finding.value, finding.low, finding.high] if self.interval else [finding.value]
        return [figure for figure in figures if figure is not None]

    def is_breached_by(self, finding: FlatFinding) -> bool:
        """Whether the finding is selected, and has the forbidden verdict, breaks a limit or is a failure.

        A status finding need match only the domain, model and analysis. A finding with no value breaks `min`
        if its `direction` is "lower", and `max` if it is "higher".
        """
        if finding.metric == STATUS.name:
            # An analysis that crashed cannot vouch for anything.
            is_selected = self.selects(finding, ("domain", "model", "analysis"))
            return is_selected and finding.verdict in (FAILED.name, self.verdict)
        if not self.selects(finding):
            return False
        if self.verdict:
            return finding.verdict == self.verdict
        if finding.value is not None:
            return not all(map(self.admits, self.judged_values(finding)))
        # A withheld figure that is known to differ may lie beyond the limit on its side.
        if finding.direction == "lower":
            return self.min is not None
        return finding.direction == "higher" and self.max is not None
