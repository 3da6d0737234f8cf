"""Parts of details that several analyses share."""

from pydantic import Field

from auditfolio.findings import Cell, Detail


class State(Detail):
    """One value of a column, or the range above one and up to another. With no field, any value."""

    value: Cell | None = Field(None, alias="is")
    above: Cell | None = None
    up_to: Cell | None = None


class InState(Detail):
    state: State


class Condition(InState):
    feature: str
    negated: bool = False


class Prediction(Detail):
    # The model's decision, which need not follow from its score. An amount with no aim has none.
    flagged: bool | None
