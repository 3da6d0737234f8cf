"""Hold a user's model, call it, and carry it to workers."""

import hashlib
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError, log_is_public, quote_error
from auditfolio.experiments.data.sources import sha256
from auditfolio.experiments.models.fast.scorer import BATCH
from auditfolio.experiments.models.supplied.adapters import Adapter
from auditfolio.experiments.models.supplied.files import open_model
from auditfolio.experiments.user_code import (
    USER_FAULTS,
    begin_reading,
    current_reading,
    foreign_code,
    modules_beside,
    pack,
    unpack,
)
from auditfolio.schema import resolved
from auditfolio.study import ModelSettings

WITNESS_ROWS = 100


class ModelRaised(UserError):
    """The model could not take the rows that it was given."""


class Supplied:
    """The user's model, which travels to a worker whole if it can, and else is opened there again."""

    def __init__(self, settings: ModelSettings, folder: Path) -> None:
        self.settings, self.folder, self._reading = settings, folder, current_reading()
        # A worker may have been started before the caller added to it.
        self._import_path = [entry for entry in sys.path if entry != str(folder)]
        self._adapter: Adapter | None = self.open()
        self._packed = pack(self._adapter, folder)
        self.foreign_code = foreign_code(self._adapter.native)
        # From a frame to what the model takes.
        self.convert: Callable[[pd.DataFrame], Any] = as_array if self._adapter.takes_array else as_frame
        # Some rows and its answer to them, by which a copy is known to be faithful.
        self._witness: tuple[pd.DataFrame, np.ndarray] | None = None

    def open(self) -> Adapter:
        return open_model(self.settings, self.folder)

    @property
    def adapter(self) -> Adapter:
        if self._adapter is None:
            begin_reading(self._reading)
            sys.path += [folder for folder in self._import_path if folder not in sys.path]
            copy = unpack(self._packed, self.folder) if self._packed else None
            self._adapter = copy if self._is_faithful(copy) else self.open()
        assert self._adapter
        return self._adapter

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """A column for each class, or one number or label for each row."""
        return self._call(self.adapter.scores, frame)

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        return self._call(self.adapter.labels, frame)

    def column_names(self, frame: pd.DataFrame) -> list[Any]:
        """Of its scores, where it gives them as a frame."""
        return self.adapter.column_names(self.convert(frame))

    def _call(self, method: Callable[[Any], np.ndarray], frame: pd.DataFrame) -> np.ndarray:
        answers = []
        for start in range(0, len(frame), BATCH):
            rows = frame.iloc[start : start + BATCH].reset_index(drop=True)
            try:
                # A warning can quote the table.
                with warnings.catch_warnings(action="ignore" if log_is_public() else None):
                    answer = method(self.convert(rows))
            except USER_FAULTS as error:
                raise ModelRaised(
                    f"it raised {quote_error(error)}. Is it fitted, and is this the table that it reads?"
                ) from error
            if answer.ndim not in (1, 2) or len(answer) != len(rows):
                raise UserError(
                    f"it gave the shape {answer.shape} for {len(rows)} rows. It must give a score for each."
                )
            answers.append(answer.ravel() if answer.shape[1:] == (1,) else answer)
        return np.concatenate(answers)

    def remember(self, frame: pd.DataFrame) -> None:
        if self.foreign_code:
            self._witness = frame[:WITNESS_ROWS], self.scores(frame[:WITNESS_ROWS])

    def _is_faithful(self, copy: Adapter | None) -> bool:
        """A copy lacks whatever its module did to other modules when it was imported."""
        if copy is None or self._witness is None:
            return copy is not None
        self._adapter = copy
        try:
            return not differing(self.scores(self._witness[0]), self._witness[1], 1e-6).any()
        except UserError:
            return False

    def files(self) -> dict[str, Path]:
        """Its saved file, and the user's modules that it rests on, by name."""
        found = {f"the module {name}": path for name, path in modules_beside(self.folder).items()}
        for name in self.foreign_code - {"__main__"}:
            if (file := getattr(sys.modules.get(name), "__file__", None)) and Path(file).is_file():
                found[f"the module {name}"] = Path(file)
        saved = resolved(self.folder, self.settings.file) if self.settings.file else None
        return ({saved.name: saved} if saved else {}) | dict(sorted(found.items()))

    def digests(self) -> dict[str, str]:
        """The SHA-256 of its file, or else of the object, and of the modules beside the study."""
        own = {name: path for name, path in self.files().items() if path.is_relative_to(self.folder)}
        if self.settings.file:
            own = dict([next(iter(self.files().items()))]) | own
        found = {name: sha256(path) for name, path in own.items()}
        # PyTorch writes addresses in memory into its pickles.
        if (
            self._packed
            and self.settings.python
            and not any(name.startswith("torch") for name in self.foreign_code)
        ):
            found["the object, pickled"] = hashlib.sha256(self._packed).hexdigest()
        return found

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_adapter": None}


def differing(one: np.ndarray, other: np.ndarray, tolerance: float, unit: float = 1) -> np.ndarray:
    """The rows for which two answers differ."""
    numeric = one.dtype.kind == other.dtype.kind == "f"
    apart = ~np.isclose(one, other, tolerance, tolerance * unit, equal_nan=True) if numeric else one != other
    return apart.reshape(len(one), -1).any(1)


def as_frame(frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def as_array(frame: pd.DataFrame) -> np.ndarray:
    return frame.to_numpy()


def as_polars(frame: pd.DataFrame) -> Any:
    import polars

    return polars.from_pandas(frame)
