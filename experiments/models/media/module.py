"""Call a PyTorch module, which is imported only when there is one."""

import re
from contextlib import suppress
from typing import Any

from auditfolio.experiments.models.supplied.adapters import Adapter
from auditfolio.experiments.user_code import USER_FAULTS


class Module(Adapter):
    """A PyTorch module."""

    def __init__(self, native: Any) -> None:
        super().__init__(native)
        self.kind, self.method = f"PyTorch module ({type(native).__name__})", "forward"
        self._takes_channels_last: bool | None = None

    @property
    def module(self) -> Any:
        try:
            return self.native.eval()
        # An exported program is fixed in the mode that it was exported in.
        except NotImplementedError:
            return self.native

    @property
    def classes(self) -> list[Any] | None:
        labels = getattr(getattr(self.module, "config", None), "id2label", None) or {}
        names = [labels[place] for place in sorted(labels)]
        are_named = len(names) > 1 and not all(re.fullmatch(r"LABEL_\d+", name) for name in names)
        return names if are_named else super().classes

    @property
    def sizes(self) -> list[Any]:
        """Of the input that it was exported with. None are known of any other module."""
        nodes = getattr(getattr(self.module, "graph", None), "find_nodes", None)
        example = nodes(op="placeholder")[0].meta.get("val") if nodes else None
        return list(getattr(example, "shape", []))

    def cast(self, images: Any) -> Any:
        """To the precision of its weights."""
        weights = (each for each in self.module.parameters() if each.is_floating_point())
        return images.to(next(weights, images).dtype)

    def prepare(self, inputs: Any) -> Any:
        """What the model's own library does to the inputs, if the study names no `preprocess`."""
        return inputs if isinstance(inputs, list) else self.cast(inputs)

    def answer(self, rows: Any) -> Any:
        import torch

        from auditfolio.experiments.models.media.network import forward

        with torch.inference_mode():
            if isinstance(rows, torch.Tensor) and rows.ndim == 4 and len(rows) > 1:
                relaid = rows.clone(memory_format=torch.channels_last)
                rows = relaid if self._answers_alike(rows, relaid) else rows
            return forward(self.module, rows).double().numpy()

    def _answers_alike(self, images: Any, relaid: Any) -> bool:
        """Pooling is far faster with channels last, but a module that calls `view` cannot take that."""
        from auditfolio.experiments.models.media.network import forward

        if self._takes_channels_last is None:
            usual, self._takes_channels_last = forward(self.module, images.clone()), False
            with suppress(*USER_FAULTS):
                self._takes_channels_last = forward(self.module, relaid.clone()).allclose(usual, 1e-4, 1e-4)
        return self._takes_channels_last
