"""Make each public disclosure plan once, since it takes longer than most analyses."""

import pickle
from dataclasses import dataclass, field
from functools import cached_property

import joblib
import numpy as np
from cachetools import LRUCache

from auditfolio.experiments.data.dataset import Dataset
from auditfolio.experiments.models.model import Model
from auditfolio.experiments.privacy.counts import Classes, Counts, plan_counts, plan_totals
from auditfolio.experiments.privacy.disclosure import Disclosure
from auditfolio.experiments.privacy.similar_models import twins_among
from auditfolio.privacy_limits import PUBLIC, Privacy

# Enough for the table, four models and two baselines, whose jobs alternate.
PLANS_KEPT = 7

# Pickled plans by their keys. As arrays, they go to the workers once, and not with every job.
Plans = dict[str, np.ndarray]


@dataclass
class _Planned:
    """What this process knows of one joint plan: the models' counts, and their whole plans by index."""

    counts: list[Counts] = field(default_factory=list)
    plans: dict[int, Disclosure] = field(default_factory=dict)


_cache: LRUCache[str, _Planned] = LRUCache(PLANS_KEPT)


@dataclass(frozen=True)
class JointPlan:
    """The models whose figures must be safe beside one another, in the study's order; none for the table."""

    dataset: Dataset
    models: tuple[Model, ...] = ()
    # For multiclass models or their one-vs-rest outputs, an entry for each model.
    classes: tuple[Classes, ...] = ()

    def disclosure(self, index: int, ready: Plans, privacy: Privacy) -> Disclosure:
        """Return the plan of the model with this index, or of the table if there are no models.

        A public plan comes from this process's least-recently-used cache, or from `ready`, where possible.
        Callers share it, and must not change it. An exact plan is always made anew, for this model alone.
        """
        model = self.models[index] if self.models else None
        if privacy.is_exact:
            alone = JointPlan(self.dataset, self.models[index : index + 1], self.classes[index : index + 1])
            return Disclosure(self.dataset, model, alone._plan_counts(privacy)[0])
        planned = _cache.setdefault(self._key, _Planned())
        if index in planned.plans:
            return planned.plans[index]
        if (key := self._key_of(index)) in ready:
            plan: Disclosure = pickle.loads(ready[key].data)
        else:
            planned.counts = planned.counts or self._plan_counts(PUBLIC)
            twins = twins_among(self.models[:index], model, self.dataset.test.people) if model else []
            of_twins = [self.disclosure(twin, ready, PUBLIC) for twin in twins]
            plan = Disclosure(self.dataset, model, planned.counts[index], of_twins)
        planned.plans[index] = plan
        return plan

    def pickled(self, index: int) -> Plans:
        """Return a model's public plan under its key, so that other processes need not make it again."""
        plan = pickle.dumps(self.disclosure(index, {}, PUBLIC))
        return {self._key_of(index): np.frombuffer(plan, np.uint8)}

    def _plan_counts(self, privacy: Privacy) -> list[Counts]:
        if not self.models:
            return [plan_totals(self.dataset, privacy)]
        return plan_counts(self.dataset, self.models, self.classes, privacy)

    def _key_of(self, index: int) -> str:
        return f"{self._key} {index}"

    @cached_property
    def _key(self) -> str:
        """A hash of everything that the public plans depend on."""
        of_models = [
            (
                model.scores,
                model.rule and (model.decisions, model.threshold),
                model.card.is_probability,
                model.card.has_scores,
            )
            for model in self.models
        ]
        dataset = self.dataset
        test = dataset.test
        groups = dataset.groupings, dataset.strata
        return str(joblib.hash((test.y, test.labelled, test.design, groups, of_models, self.classes)))
