"""Choose the output to audit, where a model returns several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...errors import SettingNeeded

# Libraries give these names to a classifier's only prediction. Its other outputs are features or the like.
STANDARD_OUTPUTS = ("probabilities", "output_probability", "logits")


def choose_output(names: list[str], head: str | None) -> str:
    """Return the name of the output that `head` gives by name or index.

    Without a `head`, it is the first of STANDARD_OUTPUTS that is present, or the only output. Raises
    SettingNeeded if that leaves the choice open, or if `head` matches no output.
    """
    listed = ", ".join(names)
    if head is None:
        standard = [name for name in STANDARD_OUTPUTS if name in names]
        if standard or len(names) == 1:
            return (standard or names)[0]
        raise SettingNeeded(
            f"it returns {len(names)} outputs ({listed}), and nothing shows which is the prediction to "
            f"audit. Name that one under head, as in head: {names[0]}."
        )
    if head in names:
        return head
    if head.isdecimal() and int(head) < len(names):
        return names[int(head)]
    raise SettingNeeded(f"head is {head}, but it has no such output. Its outputs are {listed}.")


def network_output(returned: Any, head: str | None) -> Any:
    """The chosen output of a network, whose tuples, lists and dictionaries always hold outputs.

    Any other value is a single output, named "0". Outputs that are None are ignored unless `head` is given.
    Raises SettingNeeded as `choose_output` does.
    """
    if hasattr(returned, "_asdict"):
        returned = returned._asdict()
    if isinstance(returned, Mapping):
        outputs = {str(name): output for name, output in returned.items()}
    elif isinstance(returned, (tuple, list)):
        outputs = {str(index): output for index, output in enumerate(returned)}
    else:
        outputs = {"0": returned}
    if head is None:
        # An auxiliary output is often None outside training.
        outputs = {name: output for name, output in outputs.items() if output is not None}
    return outputs[choose_output(list(outputs), head)]


def select_head(returned: Any, head: str | None, rows: Any, is_required: bool = True) -> Any:
    """Return the chosen output of a model that is not a network.

    A mapping, or a list or tuple of arrays over all the rows, holds several outputs. Anything else is a
    single output, and is returned unchanged. Raises SettingNeeded if the choice is unclear, or if `head`
    names an output that is absent. For a single output, `head` is checked only if `is_required`.
    """
    if isinstance(returned, Mapping) or _holds_outputs(returned, rows):
        return network_output(returned, head)
    if is_required and head is not None:
        choose_output(["0"], head)
    return returned


def _holds_outputs(returned: Any, rows: Any) -> bool:
    """Whether a model returned a list or tuple of one or more outputs, each an array over all the rows.

    A list of as many 1-D arrays as there are rows does not count, since it could hold each row's scores.
    """
    if not isinstance(returned, (tuple, list)) or not all(getattr(item, "shape", ()) for item in returned):
        return False
    if not returned or any(item.shape[0] != len(rows) for item in returned):
        return False
    # Two rows' probabilities of two classes have the same shape as two outputs for two rows.
    could_be_rows = isinstance(returned, list) and len(returned) == len(rows) and len(returned[0].shape) == 1
    return not could_be_rows
