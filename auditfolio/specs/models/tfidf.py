"""The TF-IDF model that is trained on texts."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel("tfidf", "TF-IDF", role="default", medium="text")
