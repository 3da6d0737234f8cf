"""The wording and number formats that differ between families of task. `Words.terms` holds a domain's."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from auditfolio.results.artifacts import ModelCard
from auditfolio.site_builder.text.numbers import CHANGE, PERCENT, POINTS, Style, plain, style_for_spread
from auditfolio.specs.spec import Topic
from auditfolio.specs.tasks import Family

if TYPE_CHECKING:
    from auditfolio.site_builder.text.words import Words


class Verb(NamedTuple):
    """The forms of a verb, such as predict, predicts, predicted and prediction."""

    do: str
    does: str
    done: str
    noun: str


class OutputFormat(NamedTuple):
    """How a model's output is named and formatted. `Words` has these as attributes, and explains them."""

    noun: str
    quantity: str
    change_unit: str
    output: Style
    change: Style
    size: Style
    error: Style = PERCENT
    scale: float = 1.0


class BinaryTerms:
    """The terms of a binary task. The other families override those that differ."""

    verb = Verb("predict", "predicts", "predicted", "prediction")
    # As in "applicants predicted “default”".
    participle = "predicted"
    # What a model gives each row, as in "no decision changed".
    result = "decision"
    # What the output is compared with to make a decision.
    threshold = "threshold"
    # How a model without a threshold decides.
    own_rule = "by its own rule"
    # The decimals of a rough figure. None means those that its format usually has.
    rough_decimals: int | None = 0
    renamed_topics: Mapping[Topic, str] = {}

    def output_format(self, words: "Words") -> OutputFormat:
        """Return the format of a probability or, if a model's scores are uncalibrated, of a score."""
        spreads = [card.spread for card in words.domain.models if card.spread]
        if not spreads:
            quantity = f"probability of {words.positive}"
            return OutputFormat("probability", quantity, "percentage points", PERCENT, CHANGE, POINTS)
        unsigned = style_for_spread(min(spreads), None)
        signed = style_for_spread(min(spreads), None, "+")
        quantity = f"score for {words.positive}"
        return OutputFormat("score", quantity, "units of score", unsigned, signed, unsigned)

    def format_threshold(self, threshold: float, is_supplied: bool) -> str:
        """Format a supplied threshold as a plain number of up to 6 digits, and any other as a percentage."""
        return plain(float(f"{threshold:.6g}")) if is_supplied else PERCENT.number(threshold)

    # `Words` explains the phrases below.

    def predicted(self, words: "Words") -> str:
        return words.target

    def audited_decision(self, words: "Words") -> str:
        return f"{words.target} or not"

    def rule(self, words: "Words", card: ModelCard) -> str:
        """Return "when its score is …", or say that a model without a threshold decides by its own rule."""
        if card.threshold is None:
            return "by its own rule, which is not a threshold on its scores"
        return f"when its score is {words.threshold(card)}"

    def does(self, words: "Words", card: ModelCard) -> str:
        """Return what the model predicts and at which score or, without scores, what it decides between.

        For a model with its own words for its decisions, it also says which one counts as the positive
        prediction.
        """
        if card.decisions:
            rule = f" {self.rule(words, card)}" if card.has_scores else ""
            return (
                f"decides {words.decided(card.name)}{rule} or {words.decided(card.name, False)}; the audit "
                f"treats the first as a prediction of {words.positive}"
            )
        if not card.has_scores:
            return f"decides {words.positive} or {words.negative}"
        return f"{self.verb.does} {words.positive} {self.rule(words, card)}"


class NoOutcomeTerms(BinaryTerms):
    """With no outcome to predict, a model decides."""

    verb = Verb("decide", "decides", "decided", "decision")
    participle = "given"
    renamed_topics = {Topic.PERFORMANCE: "Decisions"}


class MulticlassTerms(BinaryTerms):
    """A model picks a class, by no threshold. These also serve for one class against the rest."""

    own_rule = "by its choice among the classes"

    def predicted(self, words: "Words") -> str:
        return f"{words.target}, in {len(words.whole.domain.outcome.classes)} classes,"

    def audited_decision(self, words: "Words") -> str:
        return self.predicted(words).rstrip(",")

    def rule(self, words: "Words", card: ModelCard) -> str:
        return "where it picks that class"

    def does(self, words: "Words", card: ModelCard) -> str:
        return f"picks one of {len(words.whole.domain.outcome.classes)} classes of {words.target}"


class RegressionTerms(BinaryTerms):
    """Figures are in the target's units. A decision, if there is one, is whether the aim is reached."""

    result = "prediction"
    threshold = "aim"
    rough_decimals = None
    renamed_topics = {Topic.ERRORS: "Over- and under-prediction"}

    def output_format(self, words: "Words") -> OutputFormat:
        """Return the formats of a prediction, a change and an error, all in the target's unit.

        The decimals follow the target's standard deviation, which is taken as 1 if it is zero or unknown. The
        scale is twice that deviation.
        """
        spread = words.domain.counts.spread or 1
        unit = words.domain.outcome.unit
        unsigned = style_for_spread(spread, unit)
        return OutputFormat(
            noun="prediction",
            quantity=f"prediction of {words.target}",
            change_unit=unit or f"units of {words.target}",
            output=unsigned,
            change=style_for_spread(spread, unit, "+"),
            size=unsigned,
            error=unsigned,
            scale=2 * spread,
        )

    def format_threshold(self, threshold: float, is_supplied: bool) -> str:
        # It is the study's aim, so the user always stated it.
        return super().format_threshold(threshold, is_supplied=True)

    def does(self, words: "Words", card: ModelCard) -> str:
        return f"predicts {words.target}"


TERMS: dict[Family, BinaryTerms] = {
    "binary": BinaryTerms(),
    "no_outcome": NoOutcomeTerms(),
    "multiclass": MulticlassTerms(),
    "regression": RegressionTerms(),
}
