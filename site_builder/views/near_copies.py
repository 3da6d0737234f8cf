"""The part of the views of shortcuts that is about near copies of images or texts."""

from collections.abc import Iterator

from auditfolio.findings import Finding
from auditfolio.site_builder.components.badges import badge
from auditfolio.site_builder.components.claims import Claim
from auditfolio.site_builder.components.scorecard import NOT_TESTED, Question
from auditfolio.site_builder.components.tables import Entry, Table
from auditfolio.site_builder.components.weights import BROKEN
from auditfolio.site_builder.results import Results
from auditfolio.site_builder.text.numbers import counted
from auditfolio.site_builder.text.words import Words
from auditfolio.specs.near_copies import LISTING, NEAR_COPIES, Copies

# Copies undermine every figure of performance, so they come before any shortcut of a model.
WEIGHT = BROKEN - 0.005
STORY = "near copies"


def describe(finding: Finding[Copies], words: Words) -> str:
    """Return sentences on how many rows have a copy, and how many of those cross the split or conflict."""
    noun = words.domain.medium
    copies = finding.detail
    if not copies.copied:
        return f"None of the {finding.n:,} {noun}s has an exact or near copy."
    sentences = [f"Of the {finding.n:,} {noun}s, {copies.copied:,} have an exact or near copy."]
    if copies.across_split:
        held_out = counted(copies.across_split, f"test {noun}")
        sentences.append(f"They include {held_out} with a copy in the training data.")
    if copies.conflicting:
        sentences.append(f"For {counted(copies.conflicting, noun)}, the copies have different labels.")
    return " ".join(sentences)


def claims(results: Results) -> Iterator[Claim]:
    """Yield one claim for all the models, if any row has a copy."""
    found = results.find(NEAR_COPIES)
    if not (found and found[0].detail.copied):
        return
    first = found[0]
    noun = results.words.domain.medium
    text = describe(first, results.words)
    if first.model and results.artifacts[first.model].saved:
        text += f" Whoever ran the audit has a list of all the copies, in a private file ({LISTING})."
    exhibits = {"near copies": _table(first, noun)}
    if not first.verdict:
        yield Claim(f"Some {noun}s are near copies of each other.", text, found, exhibits)
    elif first.detail.across_split:
        action = f"Redo the training and test sets so that no {noun} is in both, and retrain."
        yield Claim(
            f"Some {noun}s used for testing have copies in the training data.",
            text,
            found,
            exhibits,
            WEIGHT,
            STORY,
            action,
        )
    else:
        action = "Remove the copies, have an expert settle the conflicting labels, and retrain."
        yield Claim(
            f"Some {noun}s are near copies with different labels.",
            text,
            found,
            exhibits,
            WEIGHT,
            STORY,
            action,
        )


def _table(finding: Finding[Copies], noun: str) -> Table:
    copies = finding.detail
    counts = {
        "All": finding.n or 0,
        "With an exact or near copy": copies.copied,
        "With a copy that has another label": copies.conflicting,
        f"Test {noun}s with a copy in the training data": copies.across_split,
    }
    rows = [(label, [Entry(f"{count:,}")]) for label, count in counts.items()]
    return Table([f"{noun.capitalize()}s", "Number"], rows, model=finding.model, unit="count")


def _cell(results: Results, model: str) -> Entry:
    if not (finding := results.one(NEAR_COPIES, model=model)):
        return NOT_TESTED
    copied = finding.detail.copied
    text = f"{copied:,} of {finding.n:,}" if copied else "None found"
    return Entry(text, (), badge(finding), finding=finding)


QUESTION = Question("Does the data hold near copies?", _cell)
