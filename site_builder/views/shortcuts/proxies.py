"""Proxies: features from which a sensitive group can be inferred."""

from collections.abc import Iterator, Sequence

from auditfolio.findings import Finding
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import search_cell
from auditfolio.site_builder.components.sketches import Sketch, against, among
from auditfolio.site_builder.components.tables import Entry, Table, entry
from auditfolio.site_builder.components.weights import CAVEAT
from auditfolio.site_builder.results import Results, grouped, size
from auditfolio.site_builder.text.numbers import CHANCE_AUC, COUNT, DECIMAL, capitalised, counted, listed
from auditfolio.site_builder.text.quantifiers import largest_first, spelt
from auditfolio.site_builder.text.searches import reach, weakest
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.analyses.shortcuts import PROXY, PROXY_CHECKS, REVEALS, OfAttribute

# Beyond this many sensitive columns, a title counts them instead of naming them.
NAMED = 3
AUC_HEADING = "AUC, with 95% CI (0.5 is guessing)"


def _attribute(finding: Finding) -> str | None:
    """Return the sensitive column that a finding is about."""
    return finding.detail.attribute if isinstance(finding.detail, OfAttribute) else finding.feature


def _identifies(finding: Finding, words: Words, auc: str) -> str:
    """Return the words to follow "identifies": the finding's group, and the AUC given."""
    return f"{words.members(_attribute(finding), finding.group)} with an AUC of {auc}"


def describe(finding: Finding, words: Words) -> str:
    """Describe the power or extent of the search for proxies, or how well features predict a group.

    Only a `proxy` finding calls its feature a proxy. If no group could be searched, the sentence on power
    says that too few are large enough.
    """
    feature = words.quoted(finding.feature)
    attribute = _attribute(finding)
    how_well = _identifies(finding, words, DECIMAL.full(finding))
    match finding.metric:
        case "detectable_proxy" if finding.group is None:
            return f"Too few groups of {words.label(attribute)} are large enough to search for proxies."
        case "detectable_proxy":
            power = reach(finding, f"a strong one (an AUC of {DECIMAL.number(finding.value)} or more)")
            members = words.members(attribute, finding.group)
            return f"For proxies of {members}, the hardest group to search, {power}."
        case "proxy_checks":
            return (
                f"The search for proxies of {words.label(finding.group)} covered {COUNT.value(finding)} "
                "features."
            )
        case "proxy":
            return f"{feature} is a proxy for {words.label(attribute)}. It identifies {how_well}."
        case "reveals":
            return f"{feature} identifies {how_well}."
    return f"Together, the other features identify {how_well}."


def attributes(results: Results) -> list[str | None]:
    """Return the sensitive attributes for which proxies were sought."""
    searched = [item.group for item in results.find(PROXY_CHECKS)]
    return list(dict.fromkeys(searched + [item.feature for item in results.find("detectable_proxy")]))


def claims(results: Results) -> Iterator[Claim]:
    """Yield a claim for each sensitive column with a proxy, the strongest first, and up to three on the rest.

    Proxies of one feature come before those of all together. The three cover the columns whose search is
    inconclusive, those with no proxy found, and those whose use the study permits, if there are any.
    """
    words = results.words
    found = grouped(largest_first(results.find(PROXY)), _attribute)
    for proxies in found.values():
        yield _proxy_claim(results, proxies)
    joint = grouped(_joint_proxies(results), _attribute)
    for together in joint.values():
        yield _joint_claim(results, together)
    rest = [name for name in attributes(results) if name not in found | joint]
    exhibits = {"proxy search": _summary(results, rest)}
    unsure = [item for item in results.find("detectable_proxy") if item.verdict and item.feature in rest]
    unsure_names = [item.feature for item in unsure]
    if unsure:
        title = f"The search for proxies of {_named(words, unsure_names, 'and')} is inconclusive."
        yield Claim(title, "Some groups are too small to rule out a strong proxy.", unsure, exhibits)
    allowed = [name for name in rest if name in words.domain.may_use and name not in unsure_names]
    if clear := [name for name in rest if name not in unsure_names + allowed]:
        title = f"No single feature was found to be a proxy for {_named(words, clear, 'or')}."
        yield Claim(title, *_closest(results, clear), exhibits)
    if allowed:
        title = f"The study allows the use of {_named(words, allowed, 'and')}, so no proxy is flagged."
        yield Claim(title, *_closest(results, allowed), exhibits)


def _named(words: Words, names: Sequence[str | None], last: str) -> str:
    """Return the sensitive columns' labels or, if there are more than NAMED, only their number.

    `last` is the word before the final label, such as "and" or "or".
    """
    return (
        f"{spelt(len(names))} sensitive columns" if names[NAMED:] else listed(map(words.label, names), last)
    )


def _proxy_claim(results: Results, proxies: list[Finding[OfAttribute]]) -> Claim:
    """Return the claim on one sensitive column's proxies, which come with the strongest first.

    It also gives the highest AUC of all features together, if that was measured. It names and quotes only the
    strongest proxy, and counts the others.
    """
    words = results.words
    top, *others = proxies
    attribute = top.detail.attribute
    feature = words.quoted(top.feature)
    text = (
        f"This column alone helps to predict who is in the “{words.group(attribute, top.group)}” group. "
        f"Its AUC for that is {DECIMAL.value(top)}, where 0.5 is guessing."
    )
    if others:
        are_proxies = "features are proxies" if others[1:] else "feature is a proxy"
        text += f" {capitalised(spelt(len(others)))} other {are_proxies} too."
    if together := _best(results, attribute)[1]:
        is_only_group = {item.group for item in results.find("revealed_together", feature=attribute)} == {
            top.group
        }
        group = "" if is_only_group else f" for “{words.group(attribute, together.group)}”"
        text += f" Using all features together, the AUC{group} is {DECIMAL.value(together)}."
    shown = table(results, attribute)
    return Claim(
        f"The column named {feature} is a proxy for {words.label(attribute)}.",
        text,
        proxies,
        {shown.name: shown},
        CAVEAT + max(0, top.interval[0] - CHANCE_AUC),
        story=f"group {attribute}",
        action=f"Check that any use of {feature} is justified, since it reveals {words.label(attribute)}.",
    )


def _joint_proxies(results: Results) -> list[Finding]:
    """Return the findings in which the features are a proxy only together, the strongest first."""
    return largest_first(results.find("revealed_together", verdict="suspect"))


def _joint_claim(results: Results, together: list[Finding]) -> Claim:
    """Return the claim that the features together reveal one sensitive column. It quotes the first group."""
    words = results.words
    top = together[0]
    label = words.label(top.feature)
    how_well = _identifies(top, words, DECIMAL.value(top))
    shown = table(results, top.feature or "")
    return Claim(
        f"Together, the features are a proxy for {label}.",
        f"No single feature is one, but together they identify {how_well}, where 0.5 is guessing.",
        together,
        {shown.name: shown},
        CAVEAT + top.interval[0] - CHANCE_AUC,
        story=f"group {top.feature}",
        action=f"Test the decisions for fairness by {label}, since leaving that column out does not hide it.",
    )


def _best(results: Results, attribute: str | None) -> tuple[Finding | None, Finding | None]:
    """Return an attribute's findings with the highest AUC: of one feature that is no proxy, and of all.

    Either is None if it was not measured.
    """
    singles = results.find(REVEALS, attribute=attribute)
    together = results.find("revealed_together", feature=attribute)
    return max(singles, key=size, default=None), max(together, key=size, default=None)


def _closest(results: Results, names: Sequence[str | None]) -> tuple[str, list[Finding]]:
    """Return sentences on what best predicts these attributes, and a list of the first finding quoted.

    The best single feature comes first. All features together follow if they clearly beat guessing. Both
    results are empty if no single feature was measured.
    """
    words = results.words
    best = [_best(results, name) for name in names]
    singles = largest_first(single for single, _ in best if single)[:1]
    joint = largest_first(together for _, together in best if together)[:1]
    sentences = [
        f"The closest, {words.quoted(item.feature)}, has an AUC of {DECIMAL.value(item)} for "
        f"{words.label(_attribute(item))}, where 0.5 is guessing."
        for item in singles
    ] + [
        f"Using all features together, the AUC for {words.label(item.feature)} is {DECIMAL.value(item)}."
        for item in joint
        if singles and item.interval[0] > CHANCE_AUC
    ]
    return " ".join(sentences), singles


def _summary(results: Results, names: Sequence[str | None]) -> Table:
    """Return a table of how well the best single feature, and all together, predict each attribute.

    Proxies are not among the single features. A figure that was not measured is a dash.
    """
    words = results.words

    def show(finding: Finding | None, attribute: str | None) -> Entry:
        if finding is None:
            return Entry("–")
        feature = words.label(finding.feature) if finding.metric == REVEALS.name else ""
        return entry(finding, DECIMAL, feature, f"for “{words.group(attribute, finding.group)}”")

    return Table(
        [
            "Sensitive column",
            f"Best single feature: {AUC_HEADING}",
            "All features together: AUC",
        ],
        [(words.label(name), [show(item, name) for item in _best(results, name)]) for name in names],
    )


def table(results: Results, attribute: str) -> Table:
    """Return a table of how well up to six single features, and all together, predict the attribute.

    The figures that a claim quotes come first: the proxies, and then all features together. The other single
    features follow. Each part starts with its highest AUC.
    """
    words = results.words
    proxies = largest_first(results.find(PROXY, attribute=attribute))
    singles = (proxies + largest_first(results.find(REVEALS, attribute=attribute)))[:6]
    together = largest_first(results.find("revealed_together", feature=attribute))
    labelled = [(words.label(item.feature), item) for item in singles]
    labelled[len(proxies) : len(proxies)] = [("All features together", item) for item in together]

    return Table(
        [f"What predicts {words.label(attribute)}", "Group identified", AUC_HEADING],
        [
            (label, [Entry(words.group(attribute, item.group)), entry(item, DECIMAL)])
            for label, item in labelled
        ],
        name=f"What tells the {words.label(attribute)}",
    )


def limits(results: Results, attribute: str) -> str:
    """Return sentences on the power of the search for this attribute's proxies, and on what it left out.

    It is "" if there is no finding on power and no group was left out.
    """
    parts = [describe(item, results.words) for item in results.find("detectable_proxy", feature=attribute)]
    parts += [
        f"The search left out {counted(left_out, 'smaller group')}."
        for finding in results.find(PROXY_CHECKS, group=attribute)
        if (left_out := finding.detail.groups_left_out)
    ]
    return " ".join(parts)


def cell(results: Results, _: str) -> Entry:
    """Return the scorecard cell for the search for proxies, which is the same for every model."""
    search = weakest(results.find("detectable_proxy")) or results.one(PROXY_CHECKS)
    found = largest_first(results.find(PROXY)) + _joint_proxies(results)
    return search_cell(found, search, nothing="No single proxy found")


def sketch(finding: Finding[OfAttribute], results: Results) -> Sketch:
    """Return bars that compare a proxy with guessing."""
    words = results.words
    caption = f"AUC for predicting {words.label(finding.detail.attribute)}{among(finding, results)}"
    own = words.label(finding.feature), finding.figure
    return against(caption, DECIMAL, own, ("guessing", CHANCE_AUC), finding=finding)
