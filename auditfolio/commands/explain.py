"""`auditfolio explain`: a private table of everyone refused, with their adverse action reasons."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

from auditfolio.commands.private_file import check_new, check_private, private_file
from auditfolio.errors import UserError
from auditfolio.experiments.models.supplied.model import blaming
from auditfolio.experiments.reasons.refusals import Refusals
from auditfolio.experiments.reasons.subject import choose, open_subject
from auditfolio.site_builder.components.downloads import as_csv
from auditfolio.study import Study

COMPARED_WITH = {
    "accepted": "the held-out rows that the model accepts",
    "borderline": "the held-out rows that the model only just accepts",
    "everyone": "all held-out rows",
}


def explain(
    study: Study,
    to: Path,
    out: Path,
    data: Path | None = None,
    domain: str | None = None,
    model: str | None = None,
    rows: Path | None = None,
    against: str = "accepted",
    plans: bool = False,
    allow: Sequence[str] = (),
) -> str:
    """Write each refused row's principal reasons to the new CSV file `to`. Return an anonymous summary.

    `rows` is a table of new rows; None means the held-out ones. `against` chooses the background (see
    COMPARED_WITH), and `plans` adds each person's cheapest recourse. `allow` lists columns that may differ
    from the audited ones. Raises UserError if `to` exists, does not end in .csv, or is in a folder that a
    build publishes or replaces. After any error, no file is left.

    The model comes from the build in `out`. `domain` and `model` may be None only if the study leaves no
    choice. Only its owner can read the file, and git ignores it. UserError is also raised for a model of
    images or texts, a model that is only columns, a study that does not say which decision is a refusal, and
    `plans` without `actions`.
    """
    domain, model = choose(study, domain, model, plans)
    check_private(to, out, study)
    check_new(to)
    if to.suffix.lower() != ".csv":
        raise UserError(f"--to: reasons are written as CSV, so name the file {to.with_suffix('.csv')}.")
    with private_file(to) as file:
        refusals = Refusals(*open_subject(study, domain, model, out, data), rows, against, plans, allow)
        with blaming(model) if refusals.caller else nullcontext():
            for lines in chain([[refusals.header]], refusals):
                # Many programs would read the byte order mark as part of the first column's name.
                file.write(as_csv(lines).removeprefix(BOM_UTF8))
    return _console_summary(refusals, to)


def _console_summary(refusals: Refusals, to: Path) -> str:
    """Return the console message: how many are refused, how reasons were computed, and any warnings.

    For new rows, it also gives the audited refusal rate. It warns of rows with no reason, and of sensitive
    columns that are reasons without `may_use`.
    """
    counts = refusals.counts
    rows = "rows" if refusals.new else "held-out rows"
    total = len(refusals.ids)
    rate = f"{counts.lines / max(total, 1):.1%}"
    if refusals.new:
        weighted = ", weighted" if refusals.context.dataset.test.weights is not None else ""
        rate += f", against {refusals.audited_rate:.1%} in the audit{weighted}"
    sentences = [f"Wrote {to}: {counts.lines:,} of {total:,} {rows} are refused ({rate}). Keep it private."]
    if counts.lines:
        methods = {"exact": counts.exact, "sampled": counts.lines - counts.exact}
        how = " and ".join(f"{method} for {count:,}" for method, count in methods.items() if count)
        sentences.append(f"Reasons are measured against {COMPARED_WITH[refusals.against]}, and are {how}.")
    if counts.without_reason:
        sentences.append(
            f"Warning: no column contributes to the refusal of {counts.without_reason:,}, who have no reason."
        )
    for name, settings in refusals.audit.domain.sensitive.items():
        if refusals.named[name] and not settings.may_use:
            label = refusals.labels.get(name, name)
            sentences.append(
                f"Warning: the sensitive column {label!r} is a reason for {refusals.named[name]:,}."
            )
    return "\n".join(sentences)
