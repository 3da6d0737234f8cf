"""Parts of details that several analyses share."""

from pydantic import Field

from auditfolio.findings import Cell, Detail


class State(Detail):
    """One value of a column, or the range above one and up to another. With no field, any value."""

    value: Cell | None = Field(None, alias="is")
    above: Cell | None = None
    up_to: Cell | None = None


class InState(Detail):
    """The detail of a finding about one value or range of its feature."""

    state: State


class Condition(InState):
    """One condition of a rule or slice: the feature is in the state or, if `negated`, is not."""

    feature: str
    negated: bool = False


class Prediction(Detail):
    """The detail of one row's prediction."""

    # The model's decision, which need not follow from its score. None for regression with no `aim`.
    flagged: bool | None
