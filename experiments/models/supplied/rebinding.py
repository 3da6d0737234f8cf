"""Copy a supplied model so that it builds its input frames in another way."""

from dataclasses import replace

from auditfolio.experiments.models.decision import OwnPredict
from auditfolio.experiments.models.fast.pipelines import Encoding
from auditfolio.experiments.models.fast.scorer import FastScorer
from auditfolio.experiments.models.fast.tabulated import Tabulated
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.models.multiclass import Classifier, ClassProbability
from auditfolio.experiments.models.supplied.decoding import Caller
from auditfolio.experiments.models.supplied.multiclass import picker


def rebound(model: Model, whole: Model | None, caller: Caller) -> Model:
    """Return a copy of `model` whose scores, decisions and fast form all go through `caller`.

    If `model` is a one-vs-rest view of a multiclass model, `whole` is that multiclass model. The held-out
    scores and decisions are kept. A one-vs-rest view gets no new fast form.
    """
    if isinstance(whole, Classifier):
        assert isinstance(model.scorer, ClassProbability)
        classifier = replace(whole, scorer=ClassProbability(caller, ()), pick=picker(caller))
        return classifier.outputs([model.scorer.members])[0]
    rule = model.rule
    fast = model.fast
    if isinstance(rule, OwnPredict):
        rule = replace(rule, predict=caller.decide)
    if fast:
        assert isinstance(fast, FastScorer) and isinstance(fast.encode, Tabulated)
        assert isinstance(fast.encode.encode, Encoding)
        encode = replace(fast.encode.encode, frame=caller.converted)
        fast = FastScorer(encode, fast.form, fast.slope, fast.intercept, fast.link)
    return replace(model, scorer=caller, rule=rule, fast=fast)
