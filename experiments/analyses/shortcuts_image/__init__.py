"""Shortcuts in images: near copies, cues of how the images were acquired, and small marks."""

from auditfolio.experiments.analyses.shortcuts_image import acquisition, marks, pictures
from auditfolio.experiments.analyses.shortcuts_image.reliance import reliance_on_cues
from auditfolio.experiments.analyses.shortcuts_image.swaps import AuditedImages
from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.findings import Finding
from auditfolio.specs.image_shortcuts import DETECTABLE_REGION, Searched
from auditfolio.specs.plots.shortcuts_image import CuePlot
from auditfolio.specs.settings import WithEffort


def run(context: Context[WithEffort]) -> Result:
    """Return the findings on small marks, on the cues of acquisition, and on near copies.

    If the model cannot be searched for marks, that raises NotApplicable unless another finding is suspect.
    The search is then reported as inconclusive, so that it cannot pass for done.
    """
    findings, plot = context.once("cues", lambda: _cues_and_copies(context))
    try:
        searched = marks.run(context)
    except NotApplicable as reason:
        if not any(finding.verdict == "suspect" for finding in findings):
            raise
        detail = Searched(chosen_on=0, held_out=len(context.dataset.test), where_busiest=None)
        skipped = Finding(
            metric=DETECTABLE_REGION.name, verdict="inconclusive", text=str(reason), detail=detail
        )
        searched = Result([skipped])
    assert context.dataset.copies
    files = context.dataset.copies.files(context.folder)
    return Result([*searched.findings, *findings], {**searched.plot, **plot}, files)


def _cues_and_copies(context: Context[WithEffort]) -> tuple[list[Finding], CuePlot]:
    """Return the findings that need no search for marks, and the mean images of two classes."""
    dataset = context.dataset
    measured = acquisition.measure(context)
    told = context.once("told", lambda: list(acquisition.label_from_cues(context, measured)))
    findings: list[Finding] = [*told]
    labels = {finding.feature: finding.detail.label for finding in told}
    for name, codes in acquisition.source_columns(dataset).items():
        if name in labels and context.model.card.has_scores:
            scores = acquisition.class_scores(context, labels[name])
            findings += acquisition.auc_within_levels(context, name, codes, labels[name], scores)
    plot = CuePlot()
    if (model := context.model.media) and model.shape:
        audited = AuditedImages(model, model.shape, dataset.test, context.model.decisions.astype(int))
        findings += reliance_on_cues(context, audited, measured, told)
        if told and any(finding.verdict for finding in findings):
            best = max(told, key=lambda finding: finding.figure).detail.label
            plot = pictures.by_label(model, dataset.train, best)
    assert dataset.copies
    return [*findings, dataset.copies.finding()], plot
