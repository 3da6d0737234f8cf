"""A domain's own words for its columns, outcomes, models and people."""

from collections.abc import Iterable
from functools import cached_property

from auditfolio.artifacts import ColumnCard, DomainCard, ModelCard, Person
from auditfolio.findings import CROSS, MISSING, RARE, UNKNOWN, Cell, Finding
from auditfolio.site_builder.text.numbers import PERCENT, listed, plain
from auditfolio.specs.details import Condition, Prediction, State

ALL = {2: "both models", 3: "all three models", 4: "all four models", 5: "all five models"}
MOST_PLACES = 4
IF_THE_GRAPH = "This holds only if the study's causal graph is right."


class Words:
    def __init__(self, domain: DomainCard) -> None:
        self.domain = domain
        self.rows = domain.rows_are
        self.positive = f"“{domain.outcome.positive}”"
        self.negative = f"“{domain.outcome.negative}”"
        good_first = domain.outcome.positive_is == "good"
        self.favourable = self.positive if good_first else self.negative
        self.unfavourable = self.negative if good_first else self.positive

    @cached_property
    def columns(self) -> dict[str | None, ColumnCard]:
        return {column.name: column for column in self.domain.columns}

    def _parts(self, name: str | None) -> list[str]:
        return [name or ""] if name in self.columns else (name or "").split(CROSS)

    def label(self, name: str | None) -> str:
        if name == self.domain.outcome.column:
            return self.domain.outcome.positive
        return CROSS.join(
            self.columns[part].label if part in self.columns else part for part in self._parts(name)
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
        names, labels = self._parts(name), (label or "").split(CROSS)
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

    def decision(self, prediction: Finding[Prediction]) -> str:
        return self.positive if prediction.detail.flagged else self.negative

    def places(self, model: str | None, *scores: float) -> int:
        """Enough decimals that none of the scores is printed like the threshold."""
        threshold = self.card(model).threshold
        others = (
            []
            if threshold is None
            else [(100 * threshold, 100 * score) for score in scores if score != threshold]
        )
        apart = (
            places
            for places in range(1, MOST_PLACES)
            if all(round(one, places) != round(other, places) for one, other in others)
        )
        return next(apart, MOST_PLACES)

    def threshold(self, card: ModelCard) -> str:
        if card.threshold is None:
            return "its own rule"
        cut = plain(float(f"{card.threshold:.6g}")) if card.supplied else PERCENT.number(card.threshold)
        return f"over {cut}" if card.is_strict else f"{cut} or {'less' if card.is_reversed else 'more'}"

    def rule(self, card: ModelCard) -> str:
        """When a model decides for the positive outcome, to follow “predicts …”."""
        if card.threshold is None:
            return "by a rule of its own, which is no cut of its scores"
        return f"at a score of {self.threshold(card)}"

    def against_threshold(self, model: str | None, places: int) -> str:
        threshold = self.card(model).threshold
        return "by its own rule" if threshold is None else f"threshold {PERCENT.number(threshold, places)}"

    def person(self, row: str | None) -> Person:
        return next(person for person in self.domain.people if person.row == row)

    def name(self, row: str | None) -> str:
        person = self.person(row)
        role = "near the threshold" if person.role == "borderline" else self._called(person)
        if person.composite_of:
            return f"the composite case {role}"
        return f"case {person.row}" + ("" if person.role == "chosen" else f" ({role})")

    def tab(self, person: Person) -> str:
        if person.role in ("chosen", "borderline"):
            return f"Case {person.row}" if person.role == "chosen" else "Near the threshold"
        called = self._called(person)
        return called[0].upper() + called[1:]

    def story(self, person: Person) -> str:
        """What happened to a case, as a title."""
        if person.role in ("chosen", "borderline"):
            return self.tab(person)
        outcome = self.positive if person.positive else self.negative
        joint = "and" if person.role.startswith("true") else "but"
        return f"Predicted {self._predicted(person)}, {joint} the outcome was {outcome}"

    def _predicted(self, person: Person) -> str:
        return self.positive if person.role.endswith("positive") else self.negative

    def _called(self, person: Person) -> str:
        return (
            f"{'rightly' if person.role.startswith('true') else 'wrongly'} called {self._predicted(person)}"
        )

    def introduce(self, person: Person) -> str:
        first = self.domain.models[0].label
        outcome = self.positive if person.positive else self.negative
        flagged = self._predicted(person)
        if person.composite_of:
            among = f"that {first} predicts {flagged} and whose outcome was {outcome}"
            among = f"near the threshold of {first}" if person.role == "borderline" else among
            return (
                f"A composite, not a real case: the medians and modes of {person.composite_of} similar "
                f"{self.rows} {among}."
            )
        why = {"chosen": "The study names it.", "borderline": f"It lies near the threshold of {first}."}
        return (
            f"Case {person.row} is a real row, and its outcome was {outcome}. "
            f"{why.get(person.role, f'{first} predicts {flagged}.')}"
        )
