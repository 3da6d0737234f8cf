"""Describe a change between two audits, for `auditfolio diff` and for the site's history page."""

from collections.abc import Mapping

from auditfolio.findings import FlatFinding
from auditfolio.results.artifacts import Labels
from auditfolio.results.changes import (
    PAIRED_NOISE,
    Change,
    are_comparable,
    as_reported,
    difference_over_margin,
    is_hand_picked,
    lead_of,
)
from auditfolio.site_builder.text.numbers import (
    CHANGE,
    COUNT,
    DECIMAL,
    PERCENT,
    RATIO,
    Style,
    counted,
    plain,
    style_for_spread,
)
from auditfolio.site_builder.text.searches import sentence
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.registry import metric_of
from auditfolio.specs.spec import DATA, Unit

# The number of changes that are described in full. The rest are only counted.
MAX_DESCRIBED = 6
STYLES = {Unit.SHARE: PERCENT, Unit.SHARE_CHANGE: CHANGE, Unit.RATIO: RATIO, Unit.COUNT: COUNT}
# A setting is shown as a decimal and not a percentage, since a score need not be a probability.
SETTING = Style(usual=3, most=4)


def attribute_of(finding: FlatFinding) -> str:
    """Return the column whose groups the finding names, or "". For a proxy, that is not its `feature`."""
    return str(finding.record.get("attribute") or finding.feature or "")


class Names:
    """Names things by the words in a findings.json, which is all that `auditfolio diff` has.

    `outcomes` holds each domain's word for a positive decision, and `labels` those for features and groups.
    """

    def __init__(
        self, outcomes: Mapping[str, str], labels: Mapping[str, Labels], findings: list[FlatFinding]
    ) -> None:
        self._outcomes = outcomes
        self._labels = labels
        self._stated = {(item.domain, item.metric) for item in findings if item.analysis == DATA.name}

    def predicted(self, finding: FlatFinding) -> str:
        """Return "decided" if the data findings show that the domain has no outcome, else "predicted"."""
        stated = {metric for domain, metric in self._stated if domain == finding.domain}
        return "decided" if stated and not stated & {"base_rate", "mean"} else "predicted"

    def model(self, finding: FlatFinding) -> str:
        return str(finding.model)

    def positive(self, finding: FlatFinding) -> str:
        """Return the finding's class, or its domain's positive decision, in quotes; or else "positive"."""
        name = finding.output or self._outcomes.get(finding.domain or "")
        return f"“{name}”" if name else "positive"

    def feature(self, finding: FlatFinding) -> str:
        name = str(finding.feature)
        labels = self._labels.get(finding.domain or "")
        return labels.features.get(name, name) if labels else name

    def group(self, finding: FlatFinding, label: str) -> str:
        """Return the name of one group of the finding's attribute."""
        labels = self._labels.get(finding.domain or "")
        return labels.groups.get(attribute_of(finding), {}).get(label, label) if labels else label

    def style(self, finding: FlatFinding) -> Style:
        """Return the number format for the finding's value.

        It follows the metric's unit, and is a decimal for a setting or an unknown metric.
        """
        if (lead := lead_of(finding)) and lead.is_setting:
            return SETTING
        metric = metric_of(finding.analysis, finding.metric)
        if metric and metric.unit in (Unit.OUTPUT, Unit.OUTPUT_CHANGE):
            return self._output_style(finding, is_difference=finding.reference is not None)
        return STYLES.get(metric.unit, DECIMAL) if metric else DECIMAL

    def _output_style(self, finding: FlatFinding, is_difference: bool) -> Style:
        """Return the format for a model's output or, if `is_difference`, for a signed difference in it.

        It is a plain number with about two significant digits, and never a percentage.
        """
        return style_for_spread(abs(finding.value or 0) or 1, None, "+" if is_difference else "")

    def figure(self, finding: FlatFinding) -> str:
        """Return the name of a leading figure (see `lead_of`), with any class and groups that it is about.

        The finding must be a leading figure.
        """
        lead = lead_of(finding)
        assert lead
        called = lead.called.format(
            positive=self.positive(finding), feature=self.feature(finding), predicted=self.predicted(finding)
        )
        if finding.output and "{positive}" not in lead.called:
            called += f" for {self.positive(finding)}"
        if finding.group:
            against = f" against “{self.group(finding, finding.reference)}”" if finding.reference else ""
            called += f" ({self.feature(finding)} “{self.group(finding, finding.group)}”{against})"
        return called


class SiteNames(Names):
    """Names things by the study's own labels."""

    def __init__(self, words: Words) -> None:
        self._words = words

    def predicted(self, finding: FlatFinding) -> str:
        return self._words.terms.verb.done

    def model(self, finding: FlatFinding) -> str:
        labels = {card.name: card.label for card in self._words.domain.models}
        return labels.get(finding.model or "", str(finding.model))

    def positive(self, finding: FlatFinding) -> str:
        return self._words.of_output(finding.output).positive

    def feature(self, finding: FlatFinding) -> str:
        return self._words.label(finding.feature)

    def group(self, finding: FlatFinding, label: str) -> str:
        return self._words.group(attribute_of(finding), label)

    def _output_style(self, finding: FlatFinding, is_difference: bool) -> Style:
        return self._words.change if is_difference else self._words.output


def describe_change(change: Change, names: Names) -> str:
    """Describe a change in full sentences, ending with the count in `change.similar` unless that is zero.

    If a problem came or went, the first sentence says so. Then comes how the figure moved or, if the findings
    cannot be compared, the text of the new problem or of the last audit's finding.
    """
    similar = f" The same goes for {counted(change.similar, 'related finding')}." if change.similar else ""
    return f"{_opening(change)}{_body(change, names)}{similar}"


def _opening(change: Change) -> str:
    """Return a sentence on whether a problem came or went, or "" if a figure or setting changed.

    A problem that can no longer be judged must not read as solved. A new problem whose figure moved only
    within noise is "now counted as a problem", and is not called new. A problem that went is "no longer
    reported" if there is no new finding, "no longer a problem" if it was cleared, and otherwise "no longer
    detected". The sentence ends with a space.
    """
    if change.kind in ("reset", "moved"):
        return ""
    if change.kind == "appeared":
        noise = difference_over_margin(change.old, change.finding) if change.old else None
        is_noise = noise is not None and noise <= (PAIRED_NOISE if change.on_same_rows else 1)
        return "Now counted as a problem. " if is_noise else "New problem. "
    if change.new is None:
        return "No longer reported, because it was either solved or not tested. "
    return "No longer a problem. " if change.kind == "cleared" else "No longer detected, but not ruled out. "


def _body(change: Change, names: Names) -> str:
    """Return a sentence on how the figure changed, which names the finding's model if it has one.

    That needs two comparable findings of a leading figure. It also says what the model was before, if that is
    recorded. Without them, it returns the new finding's text for a problem that appeared, and else the old
    finding's text after "The last audit said: ".
    """
    old = change.old
    new = change.new
    if not (old and new and lead_of(new) and are_comparable(old, new)):
        shown = new if change.kind == "appeared" else old
        assert shown
        text = shown.text or shown.address_text
        prefix = "" if change.kind == "appeared" else "The last audit said: "
        return prefix + text
    was = f" (before, {old.was})" if old.was else ""
    for_model = f"for {names.model(new)}{was}, " if new.model else ""
    return sentence(for_model + change_clause(change, names))


def change_clause(change: Change, names: Names) -> str:
    """Return a clause on how a leading figure or a setting changed. Both audits must have it.

    If a figure moved within its margin of error, the clause says so, or says that the rows seem to be the
    same.
    """
    assert change.old and change.new
    old = as_reported(change.old)
    new = as_reported(change.new)
    if change.kind == "reset":
        values = old.figure, new.figure
        before, after = (plain(value if is_hand_picked(value) else float(f"{value:.3g}")) for value in values)
        return f"{names.figure(new)} changed from {before} to {after}"
    remark = ""
    if 0 < (difference_over_margin(old, new) or 0) <= 1:
        remark = (
            ", on what seem to be the same rows"
            if change.on_same_rows
            else ", which is within the margin of error"
        )
    return f"{names.figure(new)} {names.style(new).went(old.figure, new.figure)}{remark}"
