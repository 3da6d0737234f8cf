"""Shapley values of words, and a transformer's attention to them."""

from pydantic import Field

from auditfolio.schema import Texts
from auditfolio.specs.settings import WithEffort, WithPublish
from auditfolio.specs.spec import EVERY_TASK, Analysis, Metric, Topic, Unit
from auditfolio.specs.tasks import tasks_of


class Examples(WithEffort, WithPublish):
    examples: Texts = Field([], max_length=12)
    """Up to 12 texts of your own for the analysis `word_attributions` to explain word by word. They are
    always published.
    """


SPEC = Analysis(
    "word_attributions",
    (
        Metric(
            "mean_value",
            Unit.OUTPUT_CHANGE,
            "the mean Shapley value of the word `group`, for the decision `at`, in the texts that have it",
        ),
    ),
    Examples,
    order=85,
    topic=Topic.LOCAL,
    tasks=EVERY_TASK - tasks_of("regression"),
    media=frozenset({"text"}),
    outputs=("whole",),
)
