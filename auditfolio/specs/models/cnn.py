from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel(
    "cnn", "Convolutional network", role="default", medium="image", is_slow=True, libraries=("torch",)
)
