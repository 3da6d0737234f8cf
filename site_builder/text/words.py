"""A domain's own words for its columns, outcomes, models and people."""

import math
import re
from collections.abc import Iterable
from functools import cached_property

from auditfolio.findings import CROSS, MISSING, RARE, UNKNOWN, Cell, Finding
from auditfolio.results.artifacts import ColumnCard, DomainCard, ModelCard, Person
from auditfolio.site_builder.text.cases import RIGHT, Story, story_of
from auditfolio.site_builder.text.numbers import WITHHELD, Style, capitalised, listed, plain, singular
from auditfolio.site_builder.text.terms import TERMS
from auditfolio.specs.details import Condition, Prediction, State
from auditfolio.specs.models import cnn, gam, tfidf
from auditfolio.specs.spec import Topic
from auditfolio.specs.tasks import TaskTraits

ALL = {2: "both models", 3: "all three models", 4: "all four models", 5: "all five models"}
EXTRA_DECIMALS = 3
# Group names that can stand before a noun, as in "female applicants", whatever their column is called.
SEXES = ("female", "male")
# Others, by their column's label. In a column such as "race of the neighbours" they would mislead.
RACES = ("asian", "black", "caucasian", "hispanic", "white")
ADJECTIVES = {
    "race": RACES,
    "ethnicity": RACES,
    "marital status": ("divorced", "married", "separated", "single", "unmarried", "widowed"),
}
AGE_BAND = re.compile(r"under \d+|\d+ to \d+|\d+ and over")
# The start of a band of a numeric attribute: "under 25", "25 to 59" or "60 and over".
BAND_START = re.compile(r"under -?\d[\d.]*$|(-?\d[\d.]*)(?: to .+| and over)?$")
# The noun for the rows of a study that names none, and the attributes that show them to be people.
UNNAMED_ROWS = "rows"
OF_PEOPLE = ("gender", "sex", *ADJECTIVES)
# Last words of nouns for rows that belong to people but are not people, so "Asian" cannot describe them.
BELONG_TO_PEOPLE = (
    *("accounts", "admissions", "applications", "appointments", "claims", "encounters", "images", "loans"),
    *("photographs", "records", "scans", "stays", "visits", "x-rays"),
)
# How a sentence names the trained models whose labels do not read as the name of a model.
IN_PROSE = {
    cnn.SPEC.label: "the CNN model",
    gam.SPEC.label: "the additive model",
    tfidf.SPEC.label: "the TF-IDF model",
}
IF_THE_GRAPH = "If the study's assumptions about causes are right"


def in_band_order(groups: list[str | None]) -> list[str | None]:
    """Return the bands of a numeric attribute from the lowest up, and then any other groups as they came."""

    def start(group: str | None) -> float:
        band = BAND_START.match(group or "")
        return float(band[1] or -math.inf) if band else math.inf

    is_banded = any(re.search(r"^under -?\d|\d to |\d and over$", group or "") for group in groups)
    return (
        sorted(groups, key=start)
        if is_banded and not any(CROSS in (group or "") for group in groups)
        else groups
    )


class Words(TaskTraits):
    """The names, phrases and number formats of one domain, for use in sentences.

    For one class of a multiclass task, `domain.outcome` is binary (that class against the rest), and `whole`
    has the words for all the classes.
    """

    def __init__(self, domain: DomainCard, whole: "Words | None" = None) -> None:
        """Set up the domain's quoted names and number formats.

        `whole` is given for the words of one class, and supplies the task and the target's name. The positive
        decision is favourable only if the study calls it good.
        """
        self.domain = domain
        self.whole = whole or self
        self._outputs: dict[str, Words] = {}
        self.task = self.whole.domain.outcome.task
        # The target's name in quotes, and the plural noun for the rows, such as "applicants".
        self.target = f"“{self.whole.domain.outcome.label or domain.outcome.positive}”"
        self.rows = domain.rows_are
        # The two decisions, in quotes.
        self.positive = f"“{domain.outcome.positive}”"
        self.negative = f"“{domain.outcome.negative}”"
        # Whether the favourable decision is the positive one.
        self.favours_positive = domain.outcome.positive_is == "good"
        self.favourable = self.positive if self.favours_positive else self.negative
        self.unfavourable = self.negative if self.favours_positive else self.positive
        self.terms = TERMS[self.task_spec.family]
        formats = self.terms.output_format(self)
        # The number formats of a model's output, of a signed change in it, and of a change's absolute size.
        self.output = formats.output
        self.change = formats.change
        self.size = formats.size
        # The number format of a model's errors: a share of wrong decisions, or a size in the target's units.
        self.error = formats.error
        # The output's typical range: 1, or in regression two standard deviations of the target. Limits on
        # what is worth saying are shares of it.
        self.scale = formats.scale
        # What the output is called, briefly ("probability") and in full ("probability of “default”"), and
        # the unit of a change in it ("percentage points").
        self.noun = formats.noun
        self.quantity = formats.quantity
        self.change_unit = formats.change_unit

    def of_output(self, output: str | None) -> "Words":
        """Return the words for one output, taken as one class against the rest. None gives these words.

        They are cached, and their `whole` is this object.
        """
        if output is None:
            return self
        if output not in self._outputs:
            outcome = self.domain.outcome.of_output(output, self.class_name(output))
            self._outputs[output] = Words(self.domain.model_copy(update={"outcome": outcome}), self)
        return self._outputs[output]

    @property
    def covers_all_classes(self) -> bool:
        """Whether these are a multiclass task's words for all its classes, and not for one of them."""
        return self.is_multiclass and self.whole is self

    def class_name(self, output: str) -> str:
        """Return the study's name for a class, or for the positive classes, joined by "or".

        Any `output` that is not a class means the positive classes. Pooled rare classes read "a rare one".
        """
        outcome = self.whole.domain.outcome
        members = [output] if output in outcome.classes else outcome.positive_classes
        return " or ".join(
            "a rare one" if name == RARE else outcome.names.get(name, name) for name in members
        )

    def number_of(self, output: str | None) -> int:
        """Return the class's position from 1, as in its page's name. Any other output comes last."""
        return [*self.domain.outcome.classes, output].index(output) + 1

    def naming_output(self, sentence: str) -> str:
        """Return the sentence, followed by the name of this class if it does not mention it already.

        Words that are not for one class return it unchanged.
        """
        is_unclear = self.whole is not self and self.domain.outcome.positive not in sentence
        return f"{sentence} This is about {self.positive}." if is_unclear else sentence

    @property
    def predicted(self) -> str:
        """The quoted target, to follow "predicts". In multiclass it goes on ", in 3 classes,"."""
        return self.terms.predicted(self)

    @property
    def topics(self) -> dict[Topic, str]:
        """Each topic's heading for this task."""
        return {topic: self.terms.renamed_topics.get(topic, str(topic)) for topic in Topic}

    @property
    def partly_labelled(self) -> str:
        """A caveat that only some held-out rows have an outcome, or "" if all have one.

        Censored rows get sentences of their own, since the weights allow for them.
        """
        counts = self.domain.counts
        sentences = []
        if counts.censored:
            sentences.append(
                f"{counts.censored:,} of the {counts.test:,} {self.rows} were censored before "
                f"{self.whole.domain.outcome.horizon}. The known outcomes are weighted to stand for them."
            )
        if counts.censoring_by:
            columns = listed(map(self.label, counts.censoring_by))
            sentences.append(f"Censoring differs by {columns}, so those weights are estimated by group.")
        if not self.lacks_outcomes:
            return " ".join(sentences)
        sentences.append(
            f"Only {counts.test - counts.unlabelled:,} of the {counts.test:,} {self.rows} have an outcome. "
            "Errors are measured on those alone, and may be different for the rest."
        )
        return " ".join(sentences)

    @property
    def lacks_outcomes(self) -> bool:
        """Whether some held-out rows have no outcome for another reason than censoring."""
        return self.domain.counts.unlabelled > self.domain.counts.censored

    @property
    def weighted(self) -> str:
        """A sentence with the effective sample size, or "" if the rows have no sample weights."""
        counts = self.domain.counts
        if not counts.effective:
            return ""
        return (
            f"Figures are weighted by “{counts.weights}”, which gives the {counts.test:,} {self.rows} an "
            f"effective sample size of about {counts.effective:,}."
        )

    @cached_property
    def columns(self) -> dict[str | None, ColumnCard]:
        """The columns' cards by name. An intersection, such as "sex × race", has none."""
        return {column.name: column for column in self.domain.columns}

    def parts(self, name: str | None) -> list[str]:
        """Return the columns that make up an intersectional attribute, or a list of just this column."""
        return [name or ""] if name in self.columns else (name or "").split(CROSS)

    def label(self, name: str | None) -> str:
        """Return the display name of a column, an intersection or the outcome. Any other name is kept.

        None gives "".
        """
        if name and name == self.domain.outcome.column:
            return self.domain.outcome.label or self.domain.outcome.positive
        return CROSS.join(
            self.columns[part].label if part in self.columns else part for part in self.parts(name)
        )

    def quoted(self, name: str | None) -> str:
        """Return the column's label in quotation marks."""
        return f"“{self.label(name)}”"

    def same_stratum(self, feature: str | None) -> str:
        """Return what two groups of this attribute share when compared within strata: "the same site"."""
        return f"the same {listed(self.label(name) for name in self.domain.strata if name != feature)}"

    def with_unit(self, name: str) -> str:
        """Return the column's label and any unit, for an axis or a heading, as in "age, years"."""
        unit = self.columns[name].unit
        return f"{self.label(name)}, {unit}" if unit else self.label(name)

    def value(self, name: str | None, cell: Cell | None, unit: bool = True) -> str:
        """Format a value of the named column, by the study's name for it or else as in "30 years".

        A missing value reads "not recorded". Pooled rare values read "a rare value", or "withheld" in a
        private column. Nothing is quoted or rounded, and a string gets no unit. With `unit` False, or a
        `name` that is no column's, a number has no unit.
        """
        column = self.columns.get(name)
        if cell is None or cell == MISSING:
            return "not recorded"
        if cell == RARE:
            return "withheld" if column and column.is_private else "a rare value"
        if isinstance(cell, str):
            return column.names.get(cell, cell) if column else cell
        if column and str(cell) in column.names:
            return column.names[str(cell)]
        if not (unit and column and column.unit):
            return plain(cell)
        if column.unit == "%":
            return f"{plain(cell)}%"
        return f"{plain(cell)} {singular(column.unit) if cell == 1 else column.unit}"

    def state(self, name: str | None, state: State) -> str:
        """Format a category or a range of the named column, as in "over 30, up to 40 years".

        One limit gives "over 30 years" or "40 years or less". A range without limits reads "any value". Dates
        use "after" and "or earlier".
        """
        if state.value is not None:
            return self.value(name, state.value)
        if state.above is None and state.up_to is None:
            return "any value"
        is_date = self.columns[name].kind == "date"
        if state.above is None:
            return f"{self.value(name, state.up_to)} or {'earlier' if is_date else 'less'}"
        above = f"{'after' if is_date else 'over'} {self.value(name, state.above, state.up_to is None)}"
        return above if state.up_to is None else f"{above}, up to {self.value(name, state.up_to)}"

    def condition(self, condition: Condition) -> str:
        """Format a condition, as in "age is over 30 years"."""
        verb = "is not" if condition.negated else "is"
        return f"{self.label(condition.feature)} {verb} {self.state(condition.feature, condition.state)}"

    def conditions(self, conditions: Iterable[Condition]) -> str:
        """Join the conditions by "and". No conditions give ""."""
        return " and ".join(map(self.condition, conditions))

    def group(self, name: str | None, label: str | None) -> str:
        """Return the display name of the group `label` of the (perhaps intersectional) attribute `name`.

        The pooled group reads "small groups, pooled", and an unknown value "not recorded". Each part of an
        intersection is named by its own column.
        """
        if label == RARE:
            return "small groups, pooled"
        names = self.parts(name)
        labels = (label or "").split(CROSS)
        if len(names) != len(labels):
            names = [name or ""]
            labels = [label or ""]
        cells = [None if label.casefold() == UNKNOWN else label for label in labels]
        return CROSS.join(self.value(part, cell) for part, cell in zip(names, cells, strict=True))

    def members(self, name: str | None, label: str | None) -> str:
        """Return a phrase for the rows of a group, as in "female applicants aged under 25".

        A group that has no such plain name is quoted, as in "applicants with sex “F” and race “Other”". A
        missing value reads "with no recorded sex", and the pooled group "in the pooled small groups of sex".
        The noun is that of `_noun_for`. Bare "rows" take no adjective, and "female people" are "females".
        Rows that only belong to people read like "hospital stays of Asian people".
        """
        if label == RARE:
            return f"{self.rows} in the pooled small groups of {self.label(name)}"
        columns = self.parts(name)
        cells = (label or "").split(CROSS)
        if RARE in cells or len(columns) != len(cells):
            return f"{self.rows} with {self.label(name)} “{self.group(name, label)}”"
        noun = self._noun_for(name)
        adjectives = []
        ages = []
        traits = []
        for column, cell in zip(columns, cells, strict=True):
            attribute = self.label(column)
            group = self.group(column, cell)
            if noun == UNNAMED_ROWS and cell.casefold() != UNKNOWN:
                traits.append(f"{attribute} “{group}”")
            elif group.casefold() in SEXES:
                adjectives.append(group.casefold())
            elif group.casefold() in ADJECTIVES.get(attribute.casefold(), ()):
                adjectives.insert(0, capitalised(group) if group.casefold() in RACES else group.casefold())
            elif attribute.casefold() == "age" and AGE_BAND.fullmatch(group):
                ages.append(f"aged {group}")
            elif cell.casefold() == UNKNOWN:
                traits.append(f"no recorded {attribute}")
            else:
                traits.append(f"{attribute} “{group}”")
        owned = ""
        if (adjectives or ages) and noun.casefold().rpartition(" ")[2] in BELONG_TO_PEOPLE:
            owned = f"{noun} of "
            noun = "people"
        if noun != self.rows and adjectives and adjectives[-1] in SEXES:
            noun = f"{adjectives.pop()}s"
        phrase = owned + " ".join([*adjectives, noun, *ages])
        return f"{phrase} with {listed(traits)}" if traits else phrase

    def _noun_for(self, name: str | None) -> str:
        """Return the noun for the rows in a group of this attribute.

        If the study names none, it is "people" for an attribute like sex, unless anyone has several rows.
        """
        counts = self.domain.counts
        has_repeats = bool(counts.people and counts.people < counts.used)
        is_of_people = any(self.label(part).casefold() in OF_PEOPLE for part in self.parts(name))
        return "people" if self.rows == UNNAMED_ROWS and is_of_people and not has_repeats else self.rows

    def other_members(self, name: str | None, label: str | None) -> str:
        """Return `members` for the second group of a comparison: "male ones", or "those aged under 25"."""
        phrase = self.members(name, label)
        for noun in (self.rows, self._noun_for(name)):
            if phrase.startswith(f"{noun} "):
                return "those" + phrase.removeprefix(noun)
        return phrase.removesuffix(self.rows) + "ones" if phrase.endswith(f" {self.rows}") else phrase

    def card(self, model: str | None) -> ModelCard:
        """Return the card of the named model or baseline, which must exist."""
        return next(card for card in self.domain.models + self.domain.baselines if card.name == model)

    def model(self, name: str | None) -> str:
        """Return the model's label, or "the table" for None."""
        return self.card(name).label if name else "the table"

    def in_prose(self, name: str | None) -> str:
        """Return the model's name for use within a sentence, such as "SVM" or "the TF-IDF model"."""
        label = self.model(name)
        if name and self.card(name).supplied:
            return label
        # An ambiguous label ends with its domain's title, in brackets.
        kind, bracket, domain = label.partition(" (")
        return IN_PROSE.get(kind, kind) + bracket + domain

    def opening(self, *names: str | None) -> str:
        """List these models to open a sentence. A label in lower case reads "The model “scorer”".

        Such a label is left out if the domain has only that model.
        """

        def introduced(name: str | None) -> str:
            label = self.in_prose(name)
            if not label[:1].islower() or label.startswith("the "):
                return label
            noun = "the decision-maker" if self.card(name).is_recorded else "the model"
            return noun if [card.name for card in self.domain.models] == [name] else f"{noun} “{label}”"

        phrase = listed(map(introduced, names))
        return capitalised(phrase) if phrase.startswith("the ") else phrase

    def models(self, names: Iterable[str | None]) -> str:
        """List the models' labels in the domain's order, or say "both models" or "all three models".

        Names that are not audited models, such as baselines, are ignored. If none is left, it is "the table".
        """
        chosen = set(names)
        labels = [self.in_prose(card.name) for card in self.domain.models if card.name in chosen]
        if len(labels) == len(self.domain.models) > 1:
            return ALL.get(len(labels), f"all {len(labels)} models")
        return listed(labels) or "the table"

    def across(self, style: Style, findings: Iterable[Finding], size: bool = False) -> str:
        """Format the range of one figure across models. With `size`, the values are absolute.

        Each end bears its model's name, so that the range cannot be taken for a confidence interval. Ends
        that print alike give one figure and no name. Findings without a value are skipped. If none has one,
        the result is "withheld" if all are, and otherwise a dash.
        """
        findings = list(findings)
        known = [
            (abs(item.figure) if size else item.figure, item) for item in findings if item.value is not None
        ]
        if not known:
            return WITHHELD if findings and all(item.withheld for item in findings) else "–"
        min_value, min_finding = min(known, key=lambda pair: pair[0])
        max_value, max_finding = max(known, key=lambda pair: pair[0])
        low = style.number(min_value, style.decimals(min_finding))
        high = style.number(max_value, style.decimals(max_finding))
        if low == high:
            return low + style.unit
        low_model = self.model(min_finding.model)
        high_model = self.model(max_finding.model)
        return f"{low} ({low_model}) to {high}{style.unit} ({high_model})"

    def decided(self, model: str | None, positive: bool = True) -> str:
        """Return a model's positive or negative decision in quotes, in its column's words if it has any."""
        if own := self.card(model).decisions:
            return f"“{own[0] if positive else own[1]}”"
        return self.positive if positive else self.negative

    def given(self, model: str | None, positive: bool = True) -> str:
        """Return a decision as a phrase to follow "the share", as in "predicted “default”".

        It is only quoted if the model has its own words for its decisions, or there is no outcome to predict.
        """
        is_forecast = self.has_outcome and not self.card(model).decisions
        decision = self.decided(model, positive)
        return f"predicted {decision}" if is_forecast else decision

    @property
    def is_recorded(self) -> bool:
        """Whether every model is a record of decisions that were really made."""
        return all(card.is_recorded for card in self.domain.models)

    @property
    def audited_decision(self) -> str:
        """The choice that the audited decisions make, as in "“refused” or “approved”".

        If the first model has its own words for its decisions, they are used, the negative one first.
        Otherwise the task's terms supply the phrase.
        """
        first = self.domain.models[0]
        if first.decisions:
            return f"{self.decided(first.name, False)} or {self.decided(first.name)}"
        return self.terms.audited_decision(self)

    def decision(self, prediction: Finding[Prediction]) -> str:
        """Return the decision that a prediction finding records, in quotes."""
        return self.decided(prediction.model, bool(prediction.detail.flagged))

    def decimals_near_threshold(self, model: str | None, *scores: float) -> int:
        """Return the decimals that tell the scores from the model's threshold: up to EXTRA_DECIMALS extra.

        A score that equals the threshold is ignored. A model without a threshold gets the usual decimals.
        """
        threshold = self.card(model).threshold
        scale = self.output.scale
        usual = self.output.usual
        if threshold is None:
            return usual
        others = [scale * score for score in scores if score != threshold]
        for decimals in range(usual, usual + EXTRA_DECIMALS):
            if all(round(scale * threshold, decimals) != round(other, decimals) for other in others):
                return decimals
        return usual + EXTRA_DECIMALS

    def threshold(self, card: ModelCard) -> str:
        """Return the scores that get the positive decision, as in "50.0% or more", or "its own rule".

        A reversed score reads "or less", and a strict threshold "over" or "under". If `ties_count_as_low`, a
        reversed score reads "or less" even when the threshold is strict.
        """
        if card.threshold is None:
            return "its own rule"
        cut = self.terms.format_threshold(card.threshold, card.supplied)
        if card.is_strict and not (card.is_reversed and self.ties_count_as_low):
            return f"{'under' if card.is_reversed else 'over'} {cut}"
        return f"{cut} or {'less' if card.is_reversed else 'more'}"

    @property
    def ties_count_as_low(self) -> bool:
        """Whether a reversed score that equals the median counts with the lower scores (from format 3 on)."""
        return self.domain.stored_as >= 3

    def rule(self, card: ModelCard) -> str:
        """Return when a model gives the positive decision, as in "when its score is 50.0% or more"."""
        return self.terms.rule(self, card)

    def against_threshold(self, model: str | None, decimals: int) -> str:
        """Return the threshold, as in "threshold 50.0%", or without one a phrase like "by its own rule"."""
        threshold = self.card(model).threshold
        if threshold is None:
            return self.terms.own_rule
        return f"{self.terms.threshold} {self.output.between([threshold], decimals)}"

    def does(self, card: ModelCard) -> str:
        """Return what a model does, to follow its name, as in "predicts “default” when its score is …"."""
        return self.terms.does(self, card)

    def person(self, row: str | None) -> Person:
        """Return the explained case with this row id, which must exist."""
        return next(person for person in self.domain.people if person.row == row)

    def _story(self, person: Person) -> Story:
        return story_of(person, self.whole)

    def _kind_of_case(self, person: Person) -> str:
        """Return why a case was chosen. With several models, it names the one of which that is true."""
        story = self._story(person)
        return story.called + (story.by_model if len(self.domain.models) > 1 else "")

    def name(self, row: str | None) -> str:
        """Return a case's name for use in a sentence, as in "case 12 (near the threshold)".

        A composite is named without an id, and a case that the study chose by its id alone. `row` must be the
        id of an explained case. With several models, the name also says for which one the case was chosen.
        """
        person = self.person(row)
        kind = self._kind_of_case(person)
        if person.composite_of:
            return f"the composite case {kind}"
        return f"case {person.row}" + ("" if person.role == "chosen" else f" ({kind})")

    def tab(self, person: Person) -> str:
        """Return a case's short title, for tabs and the navigation, as in "Near the threshold"."""
        called = f"case {person.row}" if person.role == "chosen" else self._story(person).called
        return capitalised(called)

    def story(self, person: Person) -> str:
        """Return a case's title, with its actual outcome unless that is unknown or the title implies it."""
        title = self.tab(person) if person.role == "chosen" else capitalised(self._kind_of_case(person))
        outcome = self._story(person).outcome
        is_implied = outcome is None or person.role in (*RIGHT, "wrong")
        return title + ("" if is_implied else f": the outcome was {outcome}")

    def introduce(self, person: Person) -> str:
        """Return a sentence or two on whether a case is real or a composite, and what kind of case it is.

        A real case also gets its actual outcome, or a note that this is unknown if the domain has outcomes. A
        composite gives the number of rows that it was made from.
        """
        story = self._story(person)
        if person.composite_of:
            return (
                "This is a composite, not a real case. It is a typical profile of "
                f"{person.composite_of} similar {self.rows} {story.among}. "
                "For each feature, the profile takes the median or the most common value."
            )
        opening = f"Case {person.row} is a row of the data, {story.called}{story.by_model}."
        if story.outcome:
            return f"{opening} The actual outcome was {story.outcome}."
        return f"{opening} Its outcome is not known." if self.has_outcome else opening
