"""A PyTorch module. PyTorch is imported only when there is one."""

from __future__ import annotations

import re
import warnings
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..user_code import USER_FAULTS
from .base import Adapter, stated_sizes
from .heads import network_output
from .onednn import faster_layers


def load_module(path: Path) -> Any:
    """Load an exported program, a TorchScript file or a pickled module.

    A file that is not `.pt2` is loaded onto the CPU by full unpickling, which runs its code. The result is
    whatever was saved, and may be only a dictionary of weights.
    """
    import torch

    if path.suffix.lower() == ".pt2":
        return torch.export.load(path).module()
    with warnings.catch_warnings():
        # It hands a TorchScript file on to torch.jit.load, and says so.
        warnings.simplefilter("ignore")
        return torch.load(path, "cpu", weights_only=False)


def forward(module: Any, prepared: Any, head: str | None = None) -> Any:
    """The tensor of scores that the module gives, out of whatever it wraps them in."""
    with faster_layers(module):
        output = module(**prepared) if isinstance(prepared, Mapping) else module(prepared)
    return network_output(output, head)


class Module(Adapter):
    """A PyTorch module. One that is on an accelerator is moved to the CPU, where the audit's inputs are."""

    is_network = True

    def __init__(self, native: Any) -> None:
        """Wrap the user's module, which is put in evaluation mode and moved to the CPU, in place."""
        super().__init__(native)
        self.kind = f"PyTorch module ({type(native).__name__})"
        self.method = "forward"
        self._takes_channels_last: bool | None = None
        if any(weights.device.type != "cpu" for weights in self.module.parameters()):
            self.module.to("cpu")

    @property
    def module(self) -> Any:
        """The module, which is put in evaluation mode if it can be."""
        try:
            return self.native.eval()
        # An exported program is fixed in the mode that it was exported in.
        except NotImplementedError:
            return self.native

    @property
    def predictor(self) -> Any:
        return self.module

    @property
    def classes(self) -> list[Any] | None:
        return named_labels(self.module) or super().classes

    @property
    def input_shape(self) -> list[int | None]:
        """The shape of the input that it was exported with. Empty for a module that was not exported.

        A dimension whose size is not fixed is None.
        """
        nodes = getattr(getattr(self.module, "graph", None), "find_nodes", None)
        example = nodes(op="placeholder")[0].meta.get("val") if nodes else None
        return stated_sizes(getattr(example, "shape", []))

    @property
    def is_half_precision(self) -> bool:
        return any("float16" in str(weights.dtype) for weights in self.module.parameters())

    @property
    def weights(self) -> Any:
        return dict(self.module.state_dict())

    def cast(self, images: Any) -> Any:
        """Return the images in the floating-point type of the module's weights.

        They keep their own type if it has no such weights.
        """
        weights = (each for each in self.module.parameters() if each.is_floating_point())
        return images.to(next(weights, images).dtype)

    def prepare(self, inputs: Any) -> Any:
        """Return a list of texts unchanged, or images cast to the type of the module's weights.

        It is used only if the study names no `preprocess`.
        """
        return inputs if isinstance(inputs, list) else self.cast(inputs)

    def raw_output(self, rows: Any) -> Any:
        """Return the chosen output as a NumPy array of 64-bit floats, computed without gradients.

        A batch of several images is passed in the channels-last memory format if the module accepts that. The
        first such batch costs two extra forward passes, to find out.
        """
        import torch

        with torch.inference_mode():
            if isinstance(rows, torch.Tensor) and rows.ndim == 4 and len(rows) > 1:
                channels_last = rows.clone(memory_format=torch.channels_last)
                rows = channels_last if self._accepts_channels_last(rows, channels_last) else rows
            return forward(self.module, rows, self.head).double().numpy()

    def _accepts_channels_last(self, images: Any, channels_last: Any) -> bool:
        """Whether the module gives the same output for the channels-last memory format. It is tried once.

        Pooling is far faster in that format, but a module that calls `view` cannot take it. The answer is
        kept on `self`, and later calls ignore their arguments. An error in that format gives False.
        """
        if self._takes_channels_last is None:
            usual = forward(self.module, images.clone(), self.head)
            self._takes_channels_last = False
            with suppress(*USER_FAULTS):
                other = forward(self.module, channels_last.clone(), self.head)
                self._takes_channels_last = other.allclose(usual, 1e-4, 1e-4)
        return self._takes_channels_last


def named_labels(module: Any) -> list[str] | None:
    """Return the class names in a Hugging Face configuration, in the order of their ids.

    It is None if there are fewer than two, or if all are default names such as LABEL_0.
    """
    labels = getattr(getattr(module, "config", None), "id2label", None) or {}
    names = [labels[index] for index in sorted(labels)]
    are_named = len(names) > 1 and not all(re.fullmatch(r"LABEL_\d+", name) for name in names)
    return names if are_named else None
