"""Build a Model from columns of scores or decisions, with no callable model behind them."""

from collections.abc import Callable

from auditfolio.errors import UserError as UserError
from auditfolio.errors import quote_cells as quote_cells
from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.data.parsing.spelling import NO as NO
from auditfolio.experiments.data.parsing.spelling import YES as YES
from auditfolio.experiments.data.parsing.spelling import find as find
from auditfolio.experiments.data.parsing.spelling import fold as fold
from auditfolio.experiments.models.decision import OwnPredict as OwnPredict
from auditfolio.experiments.models.decision import Threshold as Threshold
from auditfolio.experiments.models.decision import aimed_at as aimed_at
from auditfolio.experiments.models.decision import median_threshold as median_threshold
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import class_indices as class_indices
from auditfolio.experiments.models.multiclass import classifier as classifier
from auditfolio.experiments.models.multiclass import renamed_classes as renamed_classes
from auditfolio.experiments.models.output import PROBABILITY as PROBABILITY
from auditfolio.experiments.models.output import SCORE as SCORE
from auditfolio.experiments.models.output import regression_output as regression_output
from auditfolio.experiments.models.scores import binary, multiclass, regression
from auditfolio.experiments.models.scores.decision_values import check_sides as check_sides
from auditfolio.experiments.models.scores.decision_values import may_be_opposite as may_be_opposite
from auditfolio.experiments.models.scores.decision_values import names_of as names_of
from auditfolio.experiments.models.units import check_units as check_units
from auditfolio.experiments.models.units import in_target_units as in_target_units
from auditfolio.results.artifacts import ModelCard
from auditfolio.specs.tasks import Family
from auditfolio.study import Domain, ModelSettings

# For each family of tasks, the function that reads the columns and fills in the rest of the model card.
BUILDERS: dict[Family, Callable[[ModelSettings, Loaded, Domain, ModelCard, tuple[str, ...]], Model]] = {
    "binary": binary.build,
    "no_outcome": binary.build,
    "regression": regression.build,
    "multiclass": multiclass.build,
}


def from_columns(settings: ModelSettings, loaded: Loaded, domain: Domain) -> Model:
    """Return a Model that holds the held-out predictions in the columns, and cannot score new rows.

    Its `inputs` are all the features, or none for images and texts. Raises UserError if the columns cannot be
    interpreted.
    """
    if isinstance(settings.scores, str):
        columns = [settings.scores]
    else:
        columns = list((settings.scores or {}).values())
    sources = []
    if columns:
        noun = "columns" if len(columns) > 1 else "column"
        sources.append(f"the scores in the {noun} {', '.join(columns)}")
    if settings.decisions:
        sources.append(f"the decisions in the column “{settings.decisions}”")
    # A column's name, such as "call", does not read as the name of who decides.
    is_unnamed = settings.name == settings.decisions and not columns and len(domain.models) == 1
    card = ModelCard(
        name=settings.name,
        label="the recorded decision" if is_unnamed else settings.name,
        description=" and ".join(sources),
        supplied=True,
        has_scores=bool(columns),
        has_listed_features=bool(domain.features),
    )
    # Its inputs are unknown, so the study's features stand in for them, unless it read images or texts.
    dataset = loaded.dataset
    inputs = () if dataset.media else tuple(dataset.feature_names)
    return BUILDERS[dataset.task_spec.family](settings, loaded, domain, card, inputs)
