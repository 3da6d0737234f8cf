"""An ONNX graph, which ONNX Runtime runs."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ...errors import SettingNeeded, UserError
from .base import Adapter, fixed_batches, stated_sizes
from .heads import choose_output
from .offsets import OffsetRows, times_exposure

# How protobuf writes the entry of a tensor that names its external file. The length of the name comes last.
EXTERNAL_FILE = re.compile(rb"\n\x08location\x12([\x01-\x7f])")


class Onnx(Adapter):
    """A graph with one input for each column, or one matrix. It is held as bytes, so that it can travel."""

    is_network = True
    # The graph's file, if its weights are in other files beside it.
    path: Path | None = None

    def __init__(self, content: bytes, head: str | None, path: Path | None = None) -> None:
        """Open the graph, and choose its outputs for scores and labels.

        `path` is kept only if the weights are in other files. Raises UserError if no output holds floats, and
        SettingNeeded if `head` does not settle which output to audit. The labels are the first output that
        holds no floats. There are none if `head` chooses among several outputs of floats.
        """
        super().__init__(content)
        self.kind = "ONNX graph"
        self.method = "run"
        if path and EXTERNAL_FILE.search(content):
            self.path = path
        self.inputs = [(item.name, item.type, item.shape) for item in self.session.get_inputs()]
        outputs = self.session.get_outputs()
        numeric = [item.name for item in outputs if "float" in item.type or "double" in item.type]
        if not numeric:
            raise UserError("its graph gives no scores. Export it with its probabilities.")
        self.score_output = choose_output(numeric if head is None else [item.name for item in outputs], head)
        labels = [item.name for item in outputs if item.name not in numeric]
        # Among several heads, nothing shows which of them the labels belong to.
        self.label_output = labels[0] if labels and (head is None or len(numeric) == 1) else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "session"}

    @cached_property
    def session(self) -> Any:
        """The ONNX Runtime session, which runs on one CPU thread. It is left out of a pickle."""
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        graph = str(self.path) if self.path else self.native
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    @property
    def weight_files(self) -> dict[str, Path]:
        """By name, the graph's external files of weights. It is empty if there is no `path`."""
        if not self.path:
            return {}
        entries = EXTERNAL_FILE.finditer(self.native)
        names = {self.native[entry.end() : entry.end() + ord(entry[1])].decode() for entry in entries}
        return {name: self.path.parent / name for name in sorted(names)}

    @property
    def input_shape(self) -> list[int | None]:
        return stated_sizes(self.inputs[0][2])

    @property
    def takes_bytes(self) -> bool:
        return bool(self.inputs[0][1] == "tensor(uint8)")

    @property
    def is_half_precision(self) -> bool:
        return bool(self.inputs[0][1] == "tensor(float16)")

    @property
    def takes_array(self) -> bool:
        return len(self.inputs) == 1 and self.inputs[0][2][1:] not in ([], [1])

    @property
    def names(self) -> list[str]:
        return [] if self.takes_array else [name for name, _, _ in self.inputs]

    @property
    def decides(self) -> bool:
        return self.label_output is not None

    @property
    def required_offsets(self) -> list[str]:
        return []

    def raw_output(self, rows: Any) -> Any:
        """Return the graph's output of scores. A ZipMap's becomes a list of probabilities for each row."""
        output = self._run(self.score_output, rows)
        # A ZipMap gives a mapping from class to probability for each row.
        return [list(row.values()) for row in output] if isinstance(output[0], dict) else output

    def raw_output_with_offset(self, rows: OffsetRows) -> Any:
        """Return the output times each row's exposure.

        Raises SettingNeeded for an offset, or for a graph that gives labels.
        """
        if rows.offset is not None or self.decides:
            raise SettingNeeded("an ONNX graph takes no offset, and only a regressor's takes an exposure.")
        return times_exposure(self.raw_output(rows.rows), rows)

    def column_names(self, rows: Any) -> list[Any]:
        """Return the classes of a ZipMap output, by running the graph. Any other output has no names."""
        first = self._run(self.score_output, rows)[0]
        return list(first) if isinstance(first, dict) else []

    def labels(self, rows: Any) -> np.ndarray:
        return np.asarray(self._run(self.label_output, rows))

    def _run(self, output: str | None, rows: Any) -> Any:
        """Return the graph's named output for the rows, in batches if the graph has a fixed batch size.

        A short last batch is filled up with the first rows, whose extra outputs are dropped.
        """
        feed = {name: self._tensor(rows, name, tensor, shape) for name, tensor, shape in self.inputs}
        count = len(feed[self.inputs[0][0]])
        size = next(iter(self.input_shape), None)
        if size in (None, count):
            return self.session.run([output], feed)[0]
        assert size
        batches = [
            self.session.run([output], {name: values[batch] for name, values in feed.items()})[0]
            for batch in fixed_batches(count, size)
        ]
        return np.concatenate(batches)[:count]

    def _tensor(self, rows: Any, name: str, tensor: str, shape: list[Any]) -> np.ndarray:
        """Return the array for the graph's input `name`, of its type `tensor`, such as `tensor(float)`.

        An input of one or two dimensions is reshaped to fit. A missing text becomes an empty string. A graph
        that takes one array gets all of `rows`, unless that is a mapping. Otherwise the input is
        `rows[name]`.
        """
        element = tensor[len("tensor(") : -1]
        values = rows if self.takes_array and not isinstance(rows, Mapping) else rows[name]
        if element == "string":
            array = np.frompyfunc(_as_text, 1, 1)(np.asarray(values, object))
        else:
            array = np.asarray(values).astype("float32" if element == "float" else element)
        if len(shape) >= 3:
            return array
        return array.reshape((-1,) if len(shape) < 2 else (len(array), -1))


def _as_text(value: object) -> str:
    """Return a value as text, or an empty string for a missing one, which is what skl2onnx expects."""
    is_missing = not isinstance(value, str) and str(value) in ("nan", "None", "<NA>", "NaT")
    return "" if is_missing else str(value)
