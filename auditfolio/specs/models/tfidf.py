from auditfolio.specs.spec import TrainedModel

SPEC = TrainedModel("tfidf", "TF-IDF model", role="default", medium="text")
