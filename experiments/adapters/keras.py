"""A Keras model, on any of its backends."""

from __future__ import annotations

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from .base import Adapter, stated_sizes
from .heads import network_output


def load_keras(path: Path) -> Any:
    """Load a Keras file, without compiling the model.

    Without TensorFlow, it first sets KERAS_BACKEND to an installed backend, unless that variable is set or
    Keras is already imported.
    """
    # Keras assumes TensorFlow, though its files open on any backend.
    installed = [name for name in ("tensorflow", "torch", "jax") if find_spec(name)]
    if "keras" not in sys.modules and installed and installed[0] != "tensorflow":
        os.environ.setdefault("KERAS_BACKEND", installed[0])
    import keras

    return keras.models.load_model(path, compile=False)


class Keras(Adapter):
    """A Keras model, which is called through `predict_on_batch`."""

    is_network = True

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.kind = f"Keras model ({type(native).__name__})"

    @property
    def input_shape(self) -> list[int | None]:
        """The stated input shape. Empty for a subclass of `keras.Model`, or a model of several inputs."""
        shape = getattr(self.native, "input_shape", None)
        return stated_sizes(shape) if isinstance(shape, tuple) else []

    @property
    def takes_array(self) -> bool:
        return True

    @property
    def is_half_precision(self) -> bool:
        return "float16" in str(self.native.compute_dtype)

    @property
    def weights(self) -> Any:
        return self.native.get_weights()

    def raw_output(self, rows: Any) -> Any:
        """Return the chosen output as floats. `head` may be an index, or one of the model's output names.

        Raises SettingNeeded if the model has several outputs and the choice is unclear.
        """
        outputs = self.native.predict_on_batch(rows if hasattr(rows, "keys") else np.asarray(rows))
        names = getattr(self.native, "output_names", None) or []
        if isinstance(outputs, (list, tuple)) and len(names) == len(outputs):
            outputs = dict(zip(names, outputs))
        return np.asarray(network_output(outputs, self.head), float)
