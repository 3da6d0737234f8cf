"""The Model of a column of regression predictions."""

from auditfolio.experiments.data.load import Loaded
from auditfolio.experiments.models.decision import aimed_at
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.output import regression_output
from auditfolio.experiments.models.units import check_units, in_target_units
from auditfolio.results.artifacts import ModelCard
from auditfolio.study import Domain, ModelSettings


def build(
    settings: ModelSettings, loaded: Loaded, domain: Domain, card: ModelCard, inputs: tuple[str, ...]
) -> Model:
    """Return the Model of the column of predictions, with a filled-in copy of `card`.

    Any logarithm is undone. It makes decisions only if the target has an `aim`. Raises UserError if the units
    seem wrong.
    """
    dataset = loaded.dataset
    output = regression_output(dataset)
    aim = domain.target.aim
    card = card.model_copy(update={"threshold": aim, "is_probability": False})
    predictions = in_target_units(loaded.scores[str(settings.scores)], settings.predicts)
    known = dataset.test.with_outcome()
    card.checks = check_units(
        predictions[dataset.test.labelled], known.y, known.design, settings.predicts, dataset.target
    )
    return Model(card, None, aimed_at(aim, output), inputs, predictions, output=output)
