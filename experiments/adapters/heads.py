"""Choose the output to audit, where a model returns several."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...errors import SettingNeeded

# Libraries give these names to a classifier's only prediction. Its other outputs are features or the like.
STANDARD_OUTPUTS = ("probabilities", "output_probability", "logits")


def choose_output(names: list[str], head: str | None) -> str:
    """The name of the output that `head` gives by name or index. Raises SettingNeeded if it is ambiguous."""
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


def network_output(answer: Any, head: str | None) -> Any:
    """The chosen output of a network, whose tuples, lists and dictionaries always hold outputs."""
    if hasattr(answer, "_asdict"):
        answer = answer._asdict()
    if isinstance(answer, Mapping):
        outputs = {str(name): output for name, output in answer.items()}
    elif isinstance(answer, (tuple, list)):
        outputs = {str(index): output for index, output in enumerate(answer)}
    else:
        outputs = {"0": answer}
    if head is None:
        # An auxiliary output is often None outside training.
        outputs = {name: output for name, output in outputs.items() if output is not None}
    return outputs[choose_output(list(outputs), head)]


def select_head(answer: Any, head: str | None, rows: Any, is_required: bool = True) -> Any:
    """The chosen output of any other model, whose list or tuple may instead hold one answer for each row.

    Unless a head `is_required`, an answer with a single output is returned whatever `head` is.
    """
    if isinstance(answer, Mapping) or _holds_outputs(answer, rows):
        return network_output(answer, head)
    if is_required and head is not None:
        choose_output(["0"], head)
    return answer


def _holds_outputs(answer: Any, rows: Any) -> bool:
    if not isinstance(answer, (tuple, list)) or not all(getattr(item, "shape", ()) for item in answer):
        return False
    if not answer or any(item.shape[0] != len(rows) for item in answer):
        return False
    # Two rows' probabilities of two classes have the same shape as two outputs for two rows.
    could_be_rows = isinstance(answer, list) and len(answer) == len(rows) and len(answer[0].shape) == 1
    return not could_be_rows
