"""The convolutional network that is trained on images."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel("cnn", "CNN", role="default", medium="image", is_slow=True, libraries=("torch",))
