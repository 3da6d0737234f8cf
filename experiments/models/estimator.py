"""Hold a user's model, and carry it to workers."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from auditfolio.experiments.data.load import Need
from auditfolio.experiments.models.files import open_estimator
from auditfolio.experiments.models.fitted import input_names, known_categories
from auditfolio.experiments.user_code import USER_FAULTS, foreign_code, pack, unpack
from auditfolio.study import ModelSettings


class Supplied:
    """The user's object, which travels to a worker whole if it can, and else is opened there again."""

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        self.settings, self.folder = settings, folder
        self._estimator = open_estimator(settings, folder)
        self._packed = pack(self._estimator, folder)
        self.foreign_code = foreign_code(self._estimator)
        # Some rows and its answer to them, by which a copy is known to be faithful.
        self._witness: tuple[Any, np.ndarray] | None = None

    @property
    def estimator(self) -> Any:
        if self._estimator is None:
            copy = unpack(self._packed, self.folder) if self._packed else None
            self._estimator = copy if self._is_faithful(copy) else open_estimator(self.settings, self.folder)
        return self._estimator

    def remember(self, frame: Any) -> None:
        if self.foreign_code:
            with suppress(*USER_FAULTS):
                self._witness = frame, np.asarray(self.estimator.predict_proba(frame.copy()), float)

    def _is_faithful(self, copy: Any) -> bool:
        """A copy lacks whatever its module did to other modules when it was imported."""
        if copy is None or self._witness is None:
            return copy is not None
        frame, answer = self._witness
        try:
            return bool(np.allclose(np.ravel(copy.predict_proba(frame.copy())), answer.ravel(), atol=1e-6))
        except USER_FAULTS:
            return False

    def needs(self) -> list[Need]:
        known = known_categories(self.estimator)
        worded = {
            name
            for name, found in known.items()
            if any(isinstance(level, str) for level in found.categories or [])
        }
        return [Need(self.settings.name, name, name in worded) for name in input_names(self.estimator)]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_estimator": None}
