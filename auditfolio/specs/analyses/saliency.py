"""Saliency maps of images, and the deletion and randomisation checks of each method."""

from auditfolio.specs.settings import WithEffort, WithPublish
from auditfolio.specs.spec import NOT_APPLICABLE, TOO_FEW, Analysis, Metric, Topic, Unit, Verdict
from auditfolio.specs.tasks import tasks_of

# The methods, as `at` names them.
GRAD_CAM = "grad_cam"
INTEGRATED_GRADIENTS = "integrated_gradients"
LRP = "lrp"
SHAPLEY = "shapley"
ATTENTION = "attention"
METHODS = (GRAD_CAM, INTEGRATED_GRADIENTS, LRP, SHAPLEY, ATTENTION)
# A method passes the deletion test if it wins this share of the images, and significantly more than half. It
# fails if it wins significantly less than this share.
USEFUL_WINS = 2 / 3
# A method fails the randomisation test if its maps keep significantly more than this rank correlation.
MAX_SIMILARITY = 0.5


class SaliencySettings(WithEffort, WithPublish):
    pass


PASSED = Verdict("passed", "pass", "the method clearly passes this test on this model")
UNRELIABLE = Verdict("unreliable", "notice", "the method fails this test, which is not a fault of the model")
UNCLEAR = Verdict("inconclusive", "open", "the interval allows both a pass and a failure")
VERDICTS = (PASSED, UNRELIABLE, UNCLEAR, TOO_FEW, NOT_APPLICABLE)

SPEC = Analysis(
    "saliency",
    (
        Metric(
            "deletion",
            Unit.SHARE,
            "images where deleting the top pixels of method `at` beats deleting the same shape elsewhere",
            VERDICTS,
        ),
        Metric(
            "randomisation",
            Unit.NUMBER,
            "how similar the maps of method `at` stay when the weights are randomised, from 0 to 1",
            VERDICTS,
        ),
    ),
    SaliencySettings,
    order=85,
    topic=Topic.LOCAL,
    tasks=tasks_of("binary", "no_outcome", "multiclass"),
    media=frozenset({"image"}),
    outputs=("whole",),
    libraries=("torch", "captum", "transformers"),
)
