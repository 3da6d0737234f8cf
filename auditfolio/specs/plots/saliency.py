"""The plot data of `saliency`."""

from typing import NotRequired, TypedDict

from auditfolio.findings import Cell


class PicturedCase(TypedDict):
    """A group of held-out rows that is pictured together. With too few people, it has no optional key."""

    # The model's decision: a class's label, or a boolean.
    decision: Cell | bool
    # The real outcome in the same form, or None if it is unknown or the rows are grouped by decision alone.
    outcome: Cell | bool | None
    # How many people's images were averaged. 1 means that the image is a real one.
    people: NotRequired[int]
    # The picture of the mean image.
    image: NotRequired[str]
    # By method, the picture of the mean map laid over that image.
    maps: NotRequired[dict[str, str]]
    # The methods that too rarely win the deletion test on images with this decision.
    weak: NotRequired[list[str]]
    # The methods whose map is zero everywhere.
    blank: NotRequired[list[str]]


class GradCamLayer(TypedDict):
    """The layer at which Grad-CAM is computed."""

    # The module's name in the network, and the name of its class.
    name: str
    kind: str
    # Which of its uses in one forward pass, from 0.
    call: int
    # The rows and columns of its output. JSON stores them as a list.
    grid: tuple[int, int]
    # Whether its output is a sequence of patch tokens.
    has_tokens: bool


class Budget(TypedDict):
    """The sample sizes and resolutions that the model's cost allowed."""

    # For Shapley values: the regions along a side, and the permutations, each of which is also reversed.
    side: int
    orders: int
    # The steps of integrated gradients.
    steps: int
    # The most images in the deletion test, and in the randomisation test.
    deleted: int
    randomised: int
    # The most groups of rows that get an averaged picture.
    averages: int


class SaliencyPlot(TypedDict):
    # The methods that gave maps, in the order of the spec's METHODS.
    methods: list[str]
    cases: list[PicturedCase]
    # None if Grad-CAM gave no maps.
    layer: GradCamLayer | None
    plan: Budget
