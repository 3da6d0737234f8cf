"""The plot data of `robustness` for images."""

from typing import TypedDict


class ChangedPicture(TypedDict):
    # One of noise, blur, darker, brighter and attack.
    kind: str
    # The size of the change, which is the `at` of its findings.
    size: int
    png: str


class RobustnessImagePlot(TypedDict):
    """One publishable image under each change. The plot is empty if there is no such image."""

    # How many people's images were averaged into it. 1 means that it is a real one.
    people: int
    # The picture before any change.
    unchanged: str
    # The picture under each corruption and then, for a network with gradients, at each budget of the attack.
    changed: list[ChangedPicture]
