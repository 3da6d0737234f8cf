"""Whether the label can be told from how the images were made, without looking at what they show."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GroupKFold, cross_val_predict

from auditfolio.experiments.analyses.shortcuts_image.cues import CUES, border_profile, in_middle
from auditfolio.experiments.context import Context
from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.data.design import Design
from auditfolio.experiments.data.media import Images
from auditfolio.experiments.data.media.pixels import Shape
from auditfolio.experiments.data.readers.naming import is_among
from auditfolio.experiments.models.media.model import batches
from auditfolio.experiments.models.multiclass import Classifier
from auditfolio.experiments.stats import intervals
from auditfolio.experiments.stats.intervals import Estimate
from auditfolio.findings import Finding
from auditfolio.privacy_limits import MIN_PEOPLE
from auditfolio.specs.image_shortcuts import (
    ACQUISITION,
    AUC_WITHIN,
    MAX_SOURCES,
    SOURCE_COLUMNS,
    Told,
    WithinLevels,
)
from auditfolio.specs.settings import WithEffort
from auditfolio.verdicts import VerdictName

MAX_ROWS = 1000
# Without a model to say what size it takes, the images are measured with at most this many pixels a side.
MAX_SIDE = 224
FOLDS = 4
TREES = 30
# The dimensions or a column give the label away at this AUC, if its interval lies above the second figure.
GIVES_AWAY_AUC = 0.8
SURELY_ABOVE = 0.7
# The fall in the model's AUC, from all images to those of one level, that is suspect.
LARGE_FALL = 0.1
# A difference counts as a scanner's if it is at least this share of the one that should go with it.
EVEN_SHARE = 0.4


@dataclass(frozen=True)
class Measured:
    """A sample of the held-out rows, with the measurements of each cue by its name."""

    rows: np.ndarray
    cues: dict[str, np.ndarray]
    # The brightness and the colour, measured in the middle of the image.
    middle: dict[str, np.ndarray]

    def is_content(self, cue: str, is_of_class: np.ndarray) -> bool:
        """Whether two sets of rows differ in this cue as they would by what the images show.

        A scanner shifts the brightness and colour of the rim as much as the middle's, and its contrast scales
        the noise too. A large object that reaches the rim does neither.
        """

        def difference(values: np.ndarray) -> float:
            return float(np.linalg.norm(values[is_of_class].mean(0) - values[~is_of_class].mean(0)))

        if cue == "contrast":
            return difference(self.cues["noise"]) < EVEN_SHARE * difference(self.cues[cue])
        return cue in self.middle and difference(self.cues[cue]) < EVEN_SHARE * difference(self.middle[cue])


@dataclass(frozen=True)
class Labelled:
    """The rows of a sample that have an outcome, and the classes that have enough people on both sides."""

    # A mask over the sample.
    is_known: np.ndarray
    y: np.ndarray
    design: Design
    classes: list[int]

    @classmethod
    def of(cls, context: Context[WithEffort], rows: np.ndarray) -> "Labelled":
        test = context.dataset.test
        is_known = test.labelled[rows]
        y = test.y[rows[is_known]].astype(int)
        design = test.outcome_design[rows[is_known]]
        candidates = np.unique(y).tolist() if context.dataset.is_multiclass else [1]
        classes = [
            label
            for label in candidates
            if min(design[y == label].head_count, design[y != label].head_count) >= MIN_PEOPLE
        ]
        return cls(is_known, y, design, classes)

    def auc(self, label: int, scores: np.ndarray) -> Estimate:
        """Return the AUC of the known rows' scores, for one class against the rest."""
        return intervals.auc(self.y == label, scores, self.design)


def measure(context: Context[WithEffort]) -> Measured:
    """Measure every cue on up to MAX_ROWS held-out images, as the model receives them."""
    images = context.dataset.media
    assert isinstance(images, Images)
    test = context.dataset.test
    rows = context.rng().permutation(len(test))[:MAX_ROWS]
    model = context.model.media
    shape = model.shape if model and model.shape else Shape(*np.minimum(images.shape, MAX_SIDE).tolist())
    measures = {"middle": in_middle, "border": border_profile} | {
        name: cue.measure for name, cue in CUES.items()
    }

    def measures_of(places: np.ndarray) -> dict[str, np.ndarray]:
        batch = model.read(places) if model else images.read(places, shape)
        return {name: measure_of(batch) for name, measure_of in measures.items()}

    parts = context.step("measuring cues", measures_of, batches(test.places[rows], shape))
    sizes = np.array([images.shapes[place] for place in test.places[rows]], float)
    dimensions = np.column_stack([sizes, sizes[:, 1] / sizes[:, 2]])
    cues = {name: np.concatenate([part[name] for part in parts]) for name in measures}
    channels = cues.pop("middle")
    level = channels.mean(1, keepdims=True)
    return Measured(
        rows, {"dimensions": dimensions} | cues, {"brightness": level, "colour": channels - level}
    )


def source_columns(dataset: Dataset) -> dict[str, np.ndarray]:
    """Return the held-out rows' codes in each column of strata, and any named as a site or scanner."""
    named = {
        column.name: np.unique(dataset.values(column.name), return_inverse=True)[1]
        for column in (*dataset.features, *dataset.others)
        if is_among(column.name, SOURCE_COLUMNS) and not column.is_private
    }
    few_levels = {name: codes for name, codes in named.items() if codes.max() < MAX_SOURCES}
    return few_levels | {column.name: column.codes for column in dataset.strata}


def label_from_cues(context: Context[WithEffort], measured: Measured) -> Iterator[Finding[Told]]:
    """Yield the AUC of each cue that varies, and of each source column, for the class that it tells best.

    Only the dimensions and the columns get a verdict here, since no edit of the pixels can test them.
    """
    labelled = Labelled.of(context, measured.rows)
    if not labelled.classes:
        return
    sources = [({"at": name}, values) for name, values in measured.cues.items()]
    for name, all_codes in source_columns(context.dataset).items():
        codes = all_codes[measured.rows]
        sources.append(({"feature": name}, 1.0 * (codes[:, None] == np.unique(codes))))
    for fields, values in sources:
        known = values[labelled.is_known]
        if np.ptp(known, axis=0).max() < 1e-6:
            continue
        aucs = {
            label: labelled.auc(label, scores) for label, scores in _scores(known, labelled, context.seed)
        }
        label = max(aucs, key=lambda label: aucs[label].value)
        auc = aucs[label]
        is_untestable = fields.get("at") in (None, "dimensions")
        verdict: VerdictName | None = None
        if is_untestable and auc.value >= GIVES_AWAY_AUC:
            verdict = "suspect" if auc.low > SURELY_ABOVE else "inconclusive"
        finding = auc.finding(ACQUISITION.name, verdict=verdict, detail=Told(label=label))
        yield finding.updated(**fields)


def _scores(values: np.ndarray, labelled: Labelled, seed: int) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each class with every row's score for it.

    A single measurement is its own score, in the better direction. Several go through a small forest, which
    is cross-validated by person.
    """
    if values.shape[1] == 1:
        for label in labelled.classes:
            yield label, values[:, 0] * (1 if labelled.auc(label, values[:, 0]).value >= 0.5 else -1)
        return
    forest = ExtraTreesClassifier(
        TREES, min_samples_leaf=3, class_weight="balanced", random_state=seed % 2**32
    )
    y = np.where(np.isin(labelled.y, labelled.classes), labelled.y, -1)
    predicted = cross_val_predict(
        forest, values, y, groups=labelled.design.people, cv=GroupKFold(FOLDS), method="predict_proba"
    )
    for label in labelled.classes:
        yield label, predicted[:, np.searchsorted(np.unique(y), label)]


def auc_within_levels(
    context: Context[WithEffort], name: str, codes: np.ndarray, label: int, scores: np.ndarray
) -> Iterator[Finding[WithinLevels]]:
    """Yield the AUC of the held-out `scores` among pairs of images from one level of the column `name`.

    Only levels with MIN_PEOPLE people on each side count, and nothing is yielded if there is none.
    """
    everyone = np.arange(len(scores))
    overall = Labelled.of(context, everyone)
    aucs = []
    pairs = []
    for code in np.unique(codes):
        rows = everyone[codes == code]
        level = Labelled.of(context, rows)
        if label in level.classes:
            aucs.append(level.auc(label, scores[rows][level.is_known]))
            pairs.append((level.y == label).sum() * (level.y != label).sum())
    if not aucs:
        return
    within = intervals.weighted_mean(aucs, np.array(pairs))
    auc = overall.auc(label, scores[overall.is_known]).value
    is_suspect = auc - within.value >= LARGE_FALL and within.high < auc - LARGE_FALL / 2
    detail = WithinLevels(label=label, auc=auc)
    yield within.finding(
        AUC_WITHIN.name, feature=name, verdict="suspect" if is_suspect else None, detail=detail
    )


def class_scores(context: Context[WithEffort], label: int) -> np.ndarray:
    """Return the model's score for the class `label` in each held-out row."""
    model = context.model
    return model.held_out[:, label] if isinstance(model, Classifier) else model.scores
