"""The support vector machine."""

from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel("svm", "SVM", role="default", order=30, learns_amounts=True)
