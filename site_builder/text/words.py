"""A domain's own words for its columns, outcomes, models and people."""

from collections.abc import Iterable
from functools import cached_property

from auditfolio.findings import CROSS, MISSING, RARE, UNKNOWN, Cell, Finding
from auditfolio.results.artifacts import ColumnCard, DomainCard, ModelCard, Person
from auditfolio.site_builder.text.cases import RIGHT, Story, story_of
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    PERCENT,
    POINTS,
    WITHHELD,
    Style,
    amounts,
    listed,
    plain,
)
from auditfolio.specs.details import Condition, Prediction, State
from auditfolio.specs.spec import TaskName, Topic

ALL = {2: "both models", 3: "all three models", 4: "all four models", 5: "all five models"}
EXTRA_PLACES = 3
IF_THE_GRAPH = "This holds only if the study's causal graph is right."


class Words:
    """For one class, `domain.outcome` is a yes-or-no one, and `whole` has the words of all the classes."""

    def __init__(self, domain: DomainCard, whole: "Words | None" = None) -> None:
        self.domain, self.whole = domain, whole or self
        self._outputs: dict[str, Words] = {}
        self.task: TaskName = self.whole.domain.outcome.task
        self.is_amount = self.task == "regression"
        self.target = f"“{self.whole.domain.outcome.label or domain.outcome.positive}”"
        self.rows = domain.rows_are
        self.positive = f"“{domain.outcome.positive}”"
        self.negative = f"“{domain.outcome.negative}”"
        good_first = domain.outcome.positive_is == "good"
        # Whether the favourable decision is the positive one.
        self.favours_positive = good_first
        self.favourable = self.positive if good_first else self.negative
        self.unfavourable = self.negative if good_first else self.positive
        # A model's output; a change in it with its sign; the size of one; and what to call each.
        self.output, self.change, self.size = PERCENT, CHANGE, POINTS
        # What a change from 0 to 1 is to a chance. Limits on what is worth saying are shares of it.
        self.scale = 1.0
        self.noun, self.quantity, self.change_unit = (
            "chance",
            f"chance of {self.positive}",
            "percentage points",
        )
        if self.is_amount:
            spread, unit = domain.counts.spread or 1, domain.outcome.unit
            self.scale = 2 * spread
            self.output = self.size = amounts(spread, unit)
            self.change = amounts(spread, unit, "+")
            self.noun, self.quantity = "prediction", f"prediction of {self.target}"
            self.change_unit = unit or f"units of {self.target}"
        elif spreads := [card.spread for card in domain.models if card.spread]:
            self.output = self.size = amounts(min(spreads), None)
            self.change = amounts(min(spreads), None, "+")
            self.noun, self.quantity, self.change_unit = (
                "score",
                f"score for {self.positive}",
                "units of score",
            )

    def of_output(self, output: str | None) -> "Words":
        if output is None:
            return self
        if output not in self._outputs:
            outcome = self.domain.outcome.of_output(output, self.class_name(output))
            self._outputs[output] = Words(self.domain.model_copy(update={"outcome": outcome}), self)
        return self._outputs[output]

    def class_name(self, output: str) -> str:
        """One class or the positive ones, by the study's names for them."""
        outcome = self.whole.domain.outcome
        members = [output] if output in outcome.classes else outcome.positive_classes
        return " or ".join(
            "a rare one" if name == RARE else outcome.names.get(name, name) for name in members
        )

    def number_of(self, output: str | None) -> int:
        """From 1, by the order of the classes. The positive ones together come last."""
        return [*self.domain.outcome.classes, output].index(output) + 1

    def naming_output(self, sentence: str) -> str:
        """Among sentences about other classes, one about this class must say so."""
        is_unclear = self.whole is not self and self.domain.outcome.positive not in sentence
        return f"{sentence} This is about {self.positive}." if is_unclear else sentence

    @property
    def predicted(self) -> str:
        """What the models predict or decide, to follow that verb."""
        if self.task == "multiclass":
            return f"{self.target}, in {len(self.whole.domain.outcome.classes)} classes,"
        return self.target

    @property
    def topics(self) -> dict[Topic, str]:
        renamed = {
            "regression": {Topic.ERRORS: "Over- and under-prediction"},
            "no_outcome": {Topic.PERFORMANCE: "Decisions"},
        }
        return {topic: str(topic) for topic in Topic} | renamed.get(self.task, {})

    @property
    def partly_labelled(self) -> str:
        counts = self.domain.counts
        return (
            f"Only {counts.test - counts.unlabelled:,} of the {counts.test:,} {self.rows} have an outcome. "
            "Decisions are audited on all, and errors on those, which may differ from the rest."
        ) * bool(counts.unlabelled)

    @property
    def weighted(self) -> str:
        counts = self.domain.counts
        if not counts.effective:
            return ""
        return (
            f"Figures are weighted by “{counts.weights}”, so the {counts.test:,} {self.rows} count as about "
            f"{counts.effective:,} of equal weight."
        )

    @cached_property
    def columns(self) -> dict[str | None, ColumnCard]:
        return {column.name: column for column in self.domain.columns}

    def parts(self, name: str | None) -> list[str]:
        return [name or ""] if name in self.columns else (name or "").split(CROSS)

    def label(self, name: str | None) -> str:
        if name and name == self.domain.outcome.column:
            return self.domain.outcome.label or self.domain.outcome.positive
        return CROSS.join(
            self.columns[part].label if part in self.columns else part for part in self.parts(name)
        )

    def quoted(self, name: str | None) -> str:
        return f"“{self.label(name)}”"

    def with_unit(self, name: str) -> str:
        unit = self.columns[name].unit
        return f"{self.label(name)}, {unit}" if unit else self.label(name)

    def value(self, name: str | None, cell: Cell | None, unit: bool = True) -> str:
        column = self.columns.get(name)
        if cell is None or cell in (MISSING, RARE):
            return (
                "not recorded"
                if cell != RARE
                else "withheld"
                if column and column.is_private
                else "a rare value"
            )
        if isinstance(cell, str):
            return column.names.get(cell, cell) if column else cell
        if column and str(cell) in column.names:
            return column.names[str(cell)]
        if not (unit and column and column.unit):
            return plain(cell)
        if column.unit == "%":
            return f"{plain(cell)}%"
        return (
            f"{plain(cell)} "
            f"{column.unit.removesuffix('s') if cell == 1 and len(column.unit) > 3 else column.unit}"
        )

    def state(self, name: str | None, state: State) -> str:
        """A level or a range, as the analyses describe one."""
        if state.value is not None:
            return self.value(name, state.value)
        if state.above is None and state.up_to is None:
            return "any value"
        is_date = self.columns[name].kind == "date"
        if state.above is None:
            return f"{self.value(name, state.up_to)} or {'earlier' if is_date else 'less'}"
        above = f"{'after' if is_date else 'over'} {self.value(name, state.above, state.up_to is None)}"
        return above if state.up_to is None else f"{above}, up to {self.value(name, state.up_to)}"

    def condition(self, asked: Condition) -> str:
        return (
            f"{self.label(asked.feature)} is {'not ' * asked.negated}{self.state(asked.feature, asked.state)}"
        )

    def conditions(self, conditions: Iterable[Condition]) -> str:
        return " and ".join(map(self.condition, conditions))

    def group(self, name: str | None, label: str | None) -> str:
        if label == RARE:
            return "small groups, pooled"
        names, labels = self.parts(name), (label or "").split(CROSS)
        if len(names) != len(labels):
            names, labels = [name or ""], [label or ""]
        cells = [None if label.casefold() == UNKNOWN else label for label in labels]
        return CROSS.join(self.value(part, cell) for part, cell in zip(names, cells, strict=True))

    def members(self, name: str | None, label: str | None) -> str:
        if label == RARE:
            return f"{self.rows} in the pooled small groups of {self.label(name)}"
        return f"{self.rows} with {self.label(name)} “{self.group(name, label)}”"

    def card(self, model: str | None) -> ModelCard:
        return next(card for card in self.domain.models + self.domain.baselines if card.name == model)

    def model(self, name: str | None) -> str:
        return self.card(name).label if name else "the table"

    def models(self, names: Iterable[str | None]) -> str:
        chosen = set(names)
        labels = [card.label for card in self.domain.models if card.name in chosen]
        if len(labels) == len(self.domain.models) > 1:
            return ALL.get(len(labels), f"all {len(labels)} models")
        return listed(labels) or "the table"

    def across(self, style: Style, findings: Iterable[Finding], size: bool = False) -> str:
        """One figure of several models. Each end of the range bears its model's name, so that it cannot be
        taken for an interval. With `size`, without signs."""
        findings = list(findings)
        known = [
            (abs(item.figure) if size else item.figure, item) for item in findings if item.value is not None
        ]
        if not known:
            return WITHHELD if findings and all(item.withheld for item in findings) else "–"
        places = min(style.places(item) for _, item in known)
        ends = [extreme(known, key=lambda pair: pair[0]) for extreme in (min, max)]
        low, high = (style.number(value, places) for value, _ in ends)
        if low == high:
            return low + style.unit
        return (
            f"{low} ({self.model(ends[0][1].model)}) to {high}{style.unit} ({self.model(ends[1][1].model)})"
        )

    def decided(self, model: str | None, positive: bool = True) -> str:
        """A model's decision, in its column's own words if it has any."""
        if own := self.card(model).decisions:
            return f"“{own[not positive]}”"
        return self.positive if positive else self.negative

    def given(self, model: str | None, positive: bool = True) -> str:
        """Those with this decision, to follow “the share”. A recorded decision is no forecast."""
        is_forecast = self.task != "no_outcome" and not self.card(model).decisions
        return "predicted " * is_forecast + self.decided(model, positive)

    @property
    def is_recorded(self) -> bool:
        return all(card.is_recorded for card in self.domain.models)

    @property
    def audited_decision(self) -> str:
        """What a domain of recorded decisions decides."""
        first = self.domain.models[0]
        if first.decisions:
            return f"{self.decided(first.name, False)} or {self.decided(first.name)}"
        return self.predicted.rstrip(",") + " or not" * (self.task != "multiclass")

    def decision(self, prediction: Finding[Prediction]) -> str:
        return self.decided(prediction.model, bool(prediction.detail.flagged))

    def places(self, model: str | None, *scores: float) -> int:
        """Enough decimals that none of the scores is printed like the threshold."""
        threshold, scale, usual = self.card(model).threshold, self.output.scale, self.output.usual
        others = (
            []
            if threshold is None
            else [(scale * threshold, scale * score) for score in scores if score != threshold]
        )
        apart = (
            places
            for places in range(usual, usual + EXTRA_PLACES)
            if all(round(one, places) != round(other, places) for one, other in others)
        )
        return next(apart, usual + EXTRA_PLACES)

    def threshold(self, card: ModelCard) -> str:
        if card.threshold is None:
            return "its own rule"
        is_stated = card.supplied or self.is_amount
        cut = plain(float(f"{card.threshold:.6g}")) if is_stated else PERCENT.number(card.threshold)
        if card.is_strict and not (card.is_reversed and self.ties_count_as_low):
            return f"{'under' if card.is_reversed else 'over'} {cut}"
        return f"{cut} or {'less' if card.is_reversed else 'more'}"

    @property
    def ties_count_as_low(self) -> bool:
        """Before format 3, a reversed score that equalled the median counted with the higher scores."""
        return self.domain.stored_as >= 3

    def rule(self, card: ModelCard) -> str:
        """When a model decides for the positive outcome, to follow “predicts …”."""
        if self.task == "multiclass":
            return "where it picks that class"
        if card.threshold is None:
            return "by a rule of its own, which is no cut of its scores"
        return f"at a score of {self.threshold(card)}"

    def against_threshold(self, model: str | None, places: int) -> str:
        threshold = self.card(model).threshold
        if threshold is None:
            return "by its choice among the classes" if self.task == "multiclass" else "by its own rule"
        return f"{'aim' if self.is_amount else 'threshold'} {self.output.between([threshold], places)}"

    def does(self, card: ModelCard) -> str:
        """What a model gives, to follow its name."""
        if self.task == "multiclass":
            return f"picks one of {len(self.whole.domain.outcome.classes)} classes of {self.target}"
        if self.is_amount:
            return f"predicts {self.target}"
        if card.decisions:
            return (
                f"decides {self.decided(card.name)}{f' {self.rule(card)}' * card.has_scores}, taken to "
                f"expect {self.positive}, or {self.decided(card.name, False)}, taken to expect "
                f"{self.negative}"
            )
        if not card.has_scores:
            return f"decides {self.positive} or {self.negative}"
        return f"{'decides' if self.task == 'no_outcome' else 'predicts'} {self.positive} {self.rule(card)}"

    def person(self, row: str | None) -> Person:
        return next(person for person in self.domain.people if person.row == row)

    def _story(self, person: Person) -> Story:
        return story_of(person, self.whole)

    def name(self, row: str | None) -> str:
        called = self._story(person := self.person(row)).called
        if person.composite_of:
            return f"the composite case {called}"
        return f"case {person.row}" + ("" if person.role == "chosen" else f" ({called})")

    def tab(self, person: Person) -> str:
        called = f"case {person.row}" if person.role == "chosen" else self._story(person).called
        return called[0].upper() + called[1:]

    def story(self, person: Person) -> str:
        """Its name, and what happened, as a title."""
        outcome = self._story(person).outcome
        is_told = outcome is None or person.role in (*RIGHT, "wrong")
        return self.tab(person) + ("" if is_told else f": the outcome was {outcome}")

    def introduce(self, person: Person) -> str:
        called, among, outcome = self._story(person)
        if person.composite_of:
            return (
                f"A composite, not a real case: the medians and modes of {person.composite_of} similar "
                f"{self.rows} {among}."
            )
        by = "" if person.role in ("chosen", "borderline") else f" by {self.domain.models[0].label}"
        return f"Case {person.row} is a real row, {called}{by}." + f" Its outcome was {outcome}." * bool(
            outcome
        )
