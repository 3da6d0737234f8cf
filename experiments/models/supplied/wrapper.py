"""Wrap a user's model, so that it can be called in batches and sent to worker processes."""

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

import numpy as np
import pandas as pd

from auditfolio.errors import SettingNeeded, UserError, log_is_public, quote_error
from auditfolio.experiments.adapters.base import Adapter
from auditfolio.experiments.adapters.identity import foreign_modules, module_files
from auditfolio.experiments.adapters.opening import open_model
from auditfolio.experiments.adapters.source import ModelSource
from auditfolio.experiments.adapters.transport import has_pandas
from auditfolio.experiments.adapters.versions import loaded_versions
from auditfolio.experiments.data.readers.sources import sha256
from auditfolio.experiments.models.fast.scorer import BATCH
from auditfolio.experiments.models.supplied.environment import Launch, RemoteAdapter, find_interpreter
from auditfolio.experiments.models.supplied.offsets import OffsetColumns
from auditfolio.experiments.models.supplied.packing import pack, unpack
from auditfolio.experiments.user_code import USER_FAULTS, begin_import_scope, current_import_scope
from auditfolio.pickling import restore_fields
from auditfolio.results.provenance import MODULE
from auditfolio.schema import resolved
from auditfolio.study import ModelSettings

REFERENCE_ROWS = 100


class ModelRaised(UserError):
    """The model could not take the rows that it was given."""


class Supplied:
    """A wrapper of the user's model. A worker unpickles the model if it can, and otherwise opens it again.

    Saved alternatives hold pickled instances, so an attribute that is added needs a default in the class.
    """

    medium = "table"
    # Set if the model runs in an environment of its own.
    environment: Launch | None = None
    offsets: OffsetColumns | None = None
    # The time at which a survival model's risk is read.
    horizon: float | None = None

    def __init__(self, settings: ModelSettings, folder: Path, horizon: float | None = None) -> None:
        """Load the model now, which runs its code. Paths in `settings` are relative to `folder`.

        A model with an `environment` is loaded in a host process, and any other is also pickled for the
        workers, if it can be. Raises UserError if the model or its environment cannot be opened.
        """
        self.settings = settings
        self.folder = folder
        self.horizon = horizon
        self._import_scope = current_import_scope()
        if settings.environment:
            self.environment = Launch(find_interpreter(settings.environment, folder), Path.cwd(), uuid4())
        self._adapter: Adapter | None = self.open()
        self.foreign_code = self._adapter.run(foreign_modules)
        self._packed = None if self.environment else pack(self._adapter, folder)
        # From a frame to what the model takes.
        self.convert: Callable[[pd.DataFrame], Any] = as_array if self._adapter.takes_array else as_frame
        # Reference rows and their scores, which any copy of the model must reproduce.
        self._reference: tuple[pd.DataFrame, np.ndarray] | None = None

    def open(self) -> Adapter:
        """Load the model from its source and return a new adapter, without storing it.

        A model in its own environment gets a RemoteAdapter, which loads it only on first use.
        """
        settings = self.settings
        source = ModelSource(
            folder=self.folder,
            medium=self.medium,
            horizon=self.horizon,
            file=resolved(self.folder, settings.file) if settings.file else None,
            **settings.model_dump(include=set(ModelSource._fields) - {"file"}),
        )
        if self.environment:
            return cast(Adapter, RemoteAdapter(source, self.environment))
        return open_model(source)

    @property
    def adapter(self) -> Adapter:
        """The loaded model. After unpickling, it is restored or opened again on first use.

        A restored copy that fails to give the reference scores is replaced by opening the source. In an
        environment of its own, such a failure raises UserError.
        """
        if self._adapter is None and self.environment:
            self._connect()
        elif self._adapter is None:
            begin_import_scope(self._import_scope)
            copy = unpack(self._packed, self.folder) if self._packed else None
            self._adapter = copy if self._is_faithful(copy) else self.open()
        assert self._adapter
        return self._adapter

    def _connect(self) -> None:
        """Make the adapter a new connection to the model's environment, and check any reference scores.

        If they differ, it clears the adapter and raises UserError.
        """
        if not self._is_faithful(self.open()):
            self._adapter = None
            raise UserError(
                "it gives different scores each time that its environment opens it. If its module fits it, "
                "save the fitted model and load that."
            )

    @property
    def classes(self) -> list[Any] | None:
        """The class label of each column of `scores`. None if the model lists none."""
        return self.adapter.classes

    @property
    def decides(self) -> bool:
        """Whether `labels` gives decisions of the model's own, beside its scores."""
        return self.adapter.decides

    def scores(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the model's raw output: a column for each class, or one number or label for each row."""
        return self._call(self.adapter.scores, frame)

    def labels(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the output of the model's own `predict`."""
        return self._call(self.adapter.labels, frame)

    def column_names(self, frame: pd.DataFrame) -> list[Any]:
        """Return the names of the columns of scores, if the model gives them as a DataFrame."""
        return self.adapter.column_names(self.inputs_of(frame))

    def inputs_of(self, frame: pd.DataFrame) -> Any:
        """Return the frame in the form that the model takes, without any exposure or offset."""
        return self.convert(frame.drop(columns=self.offsets.extra) if self.offsets else frame)

    def _call(self, method: Callable[[Any], np.ndarray], frame: pd.DataFrame) -> np.ndarray:
        """Call `method` in batches. Raises ModelRaised if it fails, and UserError for a wrong shape.

        A single column of output is flattened. SettingNeeded passes through unchanged, and warnings are
        silenced if the log is public. `frame` must not be empty.
        """
        outputs = []
        for start in range(0, len(frame), BATCH):
            rows = frame.iloc[start : start + BATCH].reset_index(drop=True)
            try:
                # A warning can quote the table.
                with warnings.catch_warnings(action="ignore" if log_is_public() else None):
                    inputs = self.inputs_of(rows)
                    output = method(self.offsets.attach(inputs, rows) if self.offsets else inputs)
            except SettingNeeded:
                raise
            except USER_FAULTS as error:
                raise ModelRaised(f"it raised {quote_error(error)}. {self._advice_on_error()}") from error
            if output.ndim not in (1, 2) or len(output) != len(rows):
                raise UserError(
                    f"it gave the shape {output.shape} for {len(rows)} rows. It must give a score for each."
                )
            outputs.append(output.ravel() if output.shape[1:] == (1,) else output)
        return np.concatenate(outputs)

    def _advice_on_error(self) -> str:
        """Return sentences on the likeliest fix for a model that raised an error.

        If it takes a frame and its own environment lacks pandas, they say to install that. Otherwise they ask
        whether it is fitted, and gets the right table and column types.
        """
        if self.environment and not self.adapter.takes_array and not self.adapter.run(has_pandas):
            return "Its environment has no pandas, so it was not given a DataFrame. Install pandas there."
        return (
            "Is it fitted, and is this the table that it reads? If it needs a type that a text file does "
            "not keep, such as pandas' category, save the table as Parquet or convert the column in "
            "prepare."
        )

    def remember(self, frame: pd.DataFrame) -> None:
        """Score and keep the first REFERENCE_ROWS rows to check copies by, replacing any earlier ones.

        Nothing happens unless the model has foreign code or its own environment.
        """
        if self.foreign_code or self.environment:
            self._reference = frame[:REFERENCE_ROWS], self.scores(frame[:REFERENCE_ROWS])

    def _is_faithful(self, copy: Adapter | None) -> bool:
        """Make `copy` the adapter, and return whether it reproduces the reference scores.

        It may not, since a copy lacks the side effects of importing the model's module. None is never
        faithful, and without reference scores any other copy is. A UserError counts as False, but is raised
        for a model in its own environment.
        """
        self._adapter = copy
        if copy is None or self._reference is None:
            return copy is not None
        try:
            return not differing(self.scores(self._reference[0]), self._reference[1], 1e-6).any()
        except UserError:
            if self.environment:
                raise
            return False

    def own_modules(self) -> dict[str, Path]:
        """Return the files of the modules that were imported from beside the study, by module name."""
        return self.adapter.run(module_files, self.folder, set())

    def own_files(self) -> dict[str, Path]:
        """Return the model's saved files and the modules beside the study, keyed by a label for each."""
        found = {}
        if self.settings.file:
            saved = resolved(self.folder, self.settings.file)
            found[saved.name] = saved
        modules = {f"{MODULE} {name}": path for name, path in sorted(self.own_modules().items())}
        return found | self.adapter.weight_files | modules

    def code_identity(self, known_digests: dict[str, str]) -> object:
        """Return a pair: the sorted digests of the model's files and code, and its libraries' versions.

        The versions are None unless it has its own environment. A file whose label is in `known_digests`,
        which are those on the model's card, is not read again.
        """
        digests = {path: known_digests.get(label) or sha256(path) for label, path in self.own_files().items()}
        for path in self.adapter.run(module_files, self.folder, self.foreign_code).values():
            if path not in digests:
                digests[path] = sha256(path)
        versions = self.adapter.run(loaded_versions) if self.environment else None
        return sorted(digests.values()), versions

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_adapter": None}

    __setstate__ = restore_fields


def differing(one: np.ndarray, other: np.ndarray, tolerance: float, unit: float = 1) -> np.ndarray:
    """Return a mask of the rows in which two outputs differ.

    Floats are compared with the relative `tolerance` and the absolute `tolerance * unit`; NaN equals NaN.
    Other dtypes are compared exactly.
    """
    numeric = one.dtype.kind == other.dtype.kind == "f"
    differs = (
        ~np.isclose(one, other, tolerance, tolerance * unit, equal_nan=True) if numeric else one != other
    )
    return differs.reshape(len(one), -1).any(1)


def as_frame(frame: pd.DataFrame) -> pd.DataFrame:
    return frame


def as_array(frame: pd.DataFrame) -> np.ndarray:
    return frame.to_numpy()


def as_polars(frame: pd.DataFrame) -> Any:
    """Return `frame` as a Polars DataFrame, without its index. Polars must be installed."""
    import polars

    return polars.from_pandas(frame)
