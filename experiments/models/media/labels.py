"""Choose the label to audit among the independent sigmoid outputs of a multi-label model."""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from auditfolio.errors import UserError
from auditfolio.experiments.adapters.multilabel import output_names
from auditfolio.experiments.data.parsing.spelling import fold
from auditfolio.experiments.models.media.wrapper import Label, SuppliedMedia
from auditfolio.experiments.models.supplied.decoding import are_probabilities

MAX_LISTED = 40
# Log-probabilities are recognised by a total probability whose logarithm is this close to 0.
LOG_SOFTMAX_TOLERANCE = 0.02


def names_of_outputs(supplied: SuppliedMedia, count: int, sample: np.ndarray) -> list[str]:
    """Return the names of the model's `count` outputs, or an empty list if it states none.

    The columns of a DataFrame that it returns for the rows `sample` take precedence over its attributes.
    """
    columns = [str(name) for name in supplied.names_of_columns(sample[:1])]
    is_numbered = columns == [str(index) for index in range(len(columns))]
    if len(columns) == count and not is_numbered:
        return columns
    return supplied.adapter.run(output_names, count)


def describe_choices(names: Sequence[str], count: int) -> str:
    """Return a sentence that lists a model's `count` outputs by index, with their `names` if it has any."""
    if not names:
        return "Its only output is 0." if count == 1 else f"Its outputs are numbered 0 to {count - 1}."
    listed = ", ".join(f"{index} ({name})" for index, name in enumerate(names[:MAX_LISTED]))
    return f"Its outputs are {listed}{f', … up to {count - 1}' if count > MAX_LISTED else ''}."


def choose_label(supplied: SuppliedMedia, sample: np.ndarray, is_multiclass: bool) -> Label | None:
    """Return the output that the study's `label` names, or None if it names none.

    The model is tried on the rows `sample`. Raises UserError if `label` matches no output, if the model
    states that it has a softmax, or if it states that it is multi-label and there is no `label`.
    """
    adapter = supplied.adapter
    wanted = supplied.settings.label
    if wanted is None and not adapter.is_multi_label:
        return None
    inputs = supplied.read(sample)
    answer = supplied.ask("scores", inputs)
    if answer.dtype.kind not in "fiub":
        raise UserError("label chooses among columns of scores, but it gives no numbers. Remove label.")
    count = answer.size // len(answer)
    names = names_of_outputs(supplied, count, sample)
    if wanted is None:
        if count == 1:
            return None
        study = "a study with a binary outcome, and " if is_multiclass else ""
        raise UserError(
            f"its configuration says that it is multi-label, so each output has a sigmoid of its own. Use "
            f"{study}the key label (init: --label) to name the one to audit. {describe_choices(names, count)}"
        )
    if adapter.stated_activation == "softmax" and count > 1:
        raise _softmax_error("it states that its outputs go through a softmax")
    index = _index_of(wanted, names, count)
    decides = adapter.decides and count > 1 and supplied.ask("labels", inputs).shape == answer.shape
    return Label(index, names[index] if names else None, decides)


def _index_of(wanted: str, names: list[str], count: int) -> int:
    """Return the index of the output that `wanted` names, or else numbers. Raises UserError unless one does.

    An exact name is preferred to one that differs in letter case or spaces.
    """
    matches = [index for index, name in enumerate(names) if name == wanted]
    matches = matches or [index for index, name in enumerate(names) if fold(name) == fold(wanted)]
    if len(matches) == 1:
        return matches[0]
    if not matches and wanted.isdecimal() and int(wanted) < count:
        return int(wanted)
    if matches:
        fault = "several outputs have that name, so give its index"
    elif names or wanted.lstrip("-").isdecimal():
        fault = "it has no such output"
    else:
        fault = "it does not name its outputs, so give an index"
    raise UserError(f"label is {wanted!r}, but {fault}. {describe_choices(names, count)}")


def label_is_logit(outputs: np.ndarray, label: Label, are_known_logits: bool) -> bool:
    """Whether the label's column of `outputs`, the raw floats for the held-out rows, holds logits.

    Otherwise it holds probabilities. Raises UserError for the output of a log-softmax, and where only other
    columns leave the range 0 to 1, since the label's could then be either.
    """
    if are_known_logits:
        return True
    if are_probabilities(outputs):
        return False
    if is_log_softmax(outputs):
        raise _softmax_error("it gives the log-probabilities of a softmax")
    if are_probabilities(label.column_of(outputs)):
        raise UserError(
            f"its output {label} stays between 0 and 1 while others do not, so it could be a probability or "
            "a logit. Make the model give probabilities for all its outputs, or for only that one."
        )
    return True


def is_log_softmax(outputs: np.ndarray) -> bool:
    """Whether there are several columns, and each row holds the logarithms of probabilities that sum to 1."""
    return outputs.ndim > 1 and bool(np.abs(logsumexp(outputs, axis=1)).max() <= LOG_SOFTMAX_TOLERANCE)


def _softmax_error(reason: str) -> UserError:
    return UserError(
        f"label is for outputs that each have a sigmoid, but {reason}. Remove label, and name the class to "
        "audit under positive_class."
    )
