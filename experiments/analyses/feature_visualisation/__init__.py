"""Feature visualisation by activation maximisation: images optimised for a network's units and decisions."""

from auditfolio.experiments.context import Context, NotApplicable, Result
from auditfolio.experiments.models.media.model import NoNetwork
from auditfolio.specs.analyses.feature_visualisation import VisualisationSettings


def run(context: Context[VisualisationSettings]) -> Result:
    """Return optimised pictures of an image model's decisions and most important units, with findings.

    Raises NotApplicable unless the model is a PyTorch network with gradients, or if there is nothing to
    picture.
    """
    model = context.need_media()
    assert model.shape
    try:
        network = model.network()
        # Only now is PyTorch known to be installed.
        from auditfolio.experiments.analyses.feature_visualisation.visualiser import visualise
        from auditfolio.experiments.models.media.ascent import need_gradients

        need_gradients(network, model.shape)
    except NoNetwork as reason:
        raise NotApplicable(str(reason)) from None
    return visualise(context, model, network)
