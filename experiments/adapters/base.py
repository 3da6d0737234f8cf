"""The interface of every adapter, and the adapter for models that follow scikit-learn's conventions."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from .heads import select_head
from .multilabel import configured_activation
from .offsets import OffsetRows, call_with_offset, required_offsets
from .versions import recording_saved_versions

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")


class Adapter:
    """Any object with `predict_proba`, `decision_function` or `predict`, or a plain function.

    Other packages read its attributes, and call only `scores`, `labels`, `column_names` and `run`. Those also
    work on a model in another environment, whose `native` is None.
    """

    # The index or key of the output to audit, if the model has several.
    head: str | None = None
    # The versions of scikit-learn that saved its estimators.
    saved_by: frozenset[str] = frozenset()
    # A network may give logits, and pads a batch of texts to the longest.
    is_network = False
    # True where its outputs are known to be logits, whatever their range.
    gives_logits = False
    # Its classes' scores come from separate sigmoids, so they need not add up to 1.
    has_independent_scores = False
    # It has a tokenizer or an image processor of its own.
    has_processor = False
    # It is a Hugging Face pipeline whose model is called directly.
    is_pipeline = False
    is_saved_alternative = False
    # The input value that marks a missing value.
    missing = float("nan")
    # It does not record which value marked a missing value in training.
    forgets_missing_marker = False
    _was_called = False

    def __init__(self, native: Any) -> None:
        """Wrap the model, and choose the `method` that gives its scores.

        That is the first of `predict_proba`, `decision_function`, `predict` and `__call__` that it has, or
        None.
        """
        self.native = native
        self.kind = type(native).__name__
        # Sentences for the model card on how it is called.
        self.notes: list[str] = []
        methods = ("predict_proba", "decision_function", "predict", "__call__")
        self.method = next((name for name in methods if hasattr(native, name)), None)

    @property
    def names(self) -> list[str]:
        """The names of the model's input columns, in order. It is empty if the model records none."""
        return fitted_names(self.native)

    @property
    def source_names(self) -> list[str]:
        """The columns from which the adapter can compute `names`, for a table that lacks those."""
        return []

    @property
    def takes_array(self) -> bool:
        """Whether it was fitted without column names."""
        return not self.names and hasattr(self.native, "n_features_in_")

    @property
    def classes(self) -> list[Any] | None:
        """The model's class labels, in the order of its columns of scores. None if it lists none."""
        classes = getattr(self.native, "classes_", None)
        if classes is None:
            return None
        # A CatBoost regressor has an empty list.
        return list(classes.tolist() if hasattr(classes, "tolist") else classes) or None

    @property
    def predictor(self) -> Any:
        """The object whose attributes describe the outputs: the model itself, or a pipeline's network."""
        return self.native

    @property
    def is_multi_label(self) -> bool:
        """Whether its Hugging Face configuration says that its outputs are independent labels."""
        return configured_activation(self.predictor) == "sigmoid"

    @property
    def stated_activation(self) -> str | None:
        """The function that it says turns its logits into probabilities: "sigmoid", "softmax" or None."""
        return configured_activation(self.predictor)

    @property
    def threshold(self) -> float | None:
        """The decision threshold that the model states, or None. The audit checks it against decisions.

        Only a float counts, so a `threshold` attribute that is an integer or a method gives None. It comes
        from `get_probability_threshold()`, or else from the attribute `best_threshold_` or `threshold`.
        """
        if hasattr(self.native, "get_probability_threshold"):
            return float(self.native.get_probability_threshold())
        stated: Any = getattr(self.native, "best_threshold_", getattr(self.native, "threshold", None))
        return float(stated) if type(stated).__name__.startswith("float") else None

    @property
    def decides(self) -> bool:
        """Whether it has a `predict` beside its scores."""
        return self.method in ("predict_proba", "decision_function") and hasattr(self.native, "predict")

    @property
    def compares_pairs(self) -> bool:
        """Whether its `decision_function` has a column for each pair of classes, as an SVC's may.

        It goes by any parameter `decision_function_shape="ovo"`, even in a nested estimator, and not by the
        output.
        """
        fitted = getattr(self.native, "best_estimator_", self.native)
        settings = fitted.get_params() if hasattr(fitted, "get_params") else {}
        return any(value == "ovo" for name, value in settings.items() if name.endswith("function_shape"))

    @property
    def required_offsets(self) -> list[str]:
        """Which of "exposure" and "offset" the model shows that it needs."""
        return required_offsets(self.native, str(self.method))

    @property
    def input_shape(self) -> list[int | None]:
        """The input shape that the model declares, batch size first. A variable dimension is None."""
        return []

    @property
    def takes_bytes(self) -> bool:
        """Whether it states that its input is of unsigned 8-bit integers."""
        return False

    @property
    def is_half_precision(self) -> bool:
        """Whether the model computes in 16-bit floating point."""
        return False

    @property
    def weights(self) -> Any:
        """An object that holds all the fitted parameters that can be seen."""
        return self.native

    @property
    def weight_files(self) -> dict[str, Path]:
        """By name, any files of weights that lie beside the model's own file."""
        return {}

    def scores(self, rows: Any) -> np.ndarray:
        """Return the model's scores, of shape (rows, classes), or one number or label for each row.

        They come from the first of `predict_proba`, `decision_function`, `predict` and `__call__` that the
        model has. The first call also adds to `saved_by` the versions of any estimators that the model loads.
        """
        if self._was_called:
            return as_array(self._scores(rows))
        # A function may load its estimator only when it is first called.
        with recording_saved_versions(self):
            scores = as_array(self._scores(rows))
        self._was_called = True
        return scores

    def labels(self, rows: Any) -> np.ndarray:
        """The model's own decision for each row. Call it only if the model `decides`.

        It is the output of `predict`, with any offset applied. Of several outputs, `head` chooses one.
        """
        if isinstance(rows, OffsetRows):
            return as_array(call_with_offset(self.native, "predict", rows))
        return as_array(select_head(self.native.predict(rows), self.head, rows, is_required=False))

    def column_names(self, rows: Any) -> list[Any]:
        """Return the names of the columns of scores. The list is empty if the model gives none.

        It calls the model on `rows`, and reads the names only from an output such as a DataFrame.
        """
        return list(getattr(self._scores(rows), "columns", []))

    def run(self, function: Callable[..., T], *arguments: Any) -> T:
        """Return `function(adapter, *arguments)`, called where the model is.

        The function must be of this package. It gets the adapter even if it asks only about the environment.
        """
        return function(self, *arguments)

    def _scores(self, rows: Any) -> Any:
        """Return the raw output for plain rows, or for OffsetRows."""
        if isinstance(rows, OffsetRows):
            return self.raw_output_with_offset(rows)
        return self.raw_output(rows)

    def raw_output(self, rows: Any) -> Any:
        """Return the output to audit, in the type of the model's library. Subclasses override this."""
        return select_head(getattr(self.native, str(self.method))(rows), self.head, rows)

    def raw_output_with_offset(self, rows: OffsetRows) -> Any:
        """Return the output to audit, with each row's exposure and offset applied."""
        return call_with_offset(self.native, str(self.method), rows)


def as_array(output: Any) -> Any:
    """Return the output as a NumPy array.

    A list or tuple is returned as a list if this process has not imported NumPy. The audit then converts it.
    """
    if isinstance(output, (list, tuple)) and "numpy" not in sys.modules:
        return list(output)
    import numpy as np

    return np.asarray(output)


def fitted_names(estimator: Any) -> list[str]:
    """The columns that an estimator was fitted on, in order; none if it did not record them.

    Only recent versions of the boosting libraries have scikit-learn's attribute, which is the only one that
    scikit-learn's wrappers pass on. So this also looks inside those.
    """
    for attribute in ("feature_names_in_", "feature_names_", "feature_name_"):
        names = getattr(estimator, attribute, None)
        if names is not None:
            return real_names(names)
    library = type(estimator).__module__.partition(".")[0]
    if library == "xgboost" and "_Booster" in vars(estimator):
        return real_names(estimator.get_booster().feature_names or [])
    inner = _first_estimator(estimator) if library in ("sklearn", "imblearn") else None
    return [] if inner is None else fitted_names(inner)


def _first_estimator(wrapper: Any) -> Any:
    """Return the fitted estimator to which a wrapper passes the user's own columns, or None.

    That is a pipeline's first step, an ensemble's first member, the estimator of a calibrator's first fold,
    or the one estimator inside a search or another wrapper.
    """
    state = vars(wrapper)
    if "steps" in state:
        steps = (step for _, step in wrapper.steps if step is not None and not isinstance(step, str))
        return next(steps, None)
    if "calibrated_classifiers_" in state:
        fold = wrapper.calibrated_classifiers_[0]
        return getattr(fold, "estimator", getattr(fold, "base_estimator", None))
    if isinstance(state.get("estimators_"), list):
        return next(iter(wrapper.estimators_), None)
    return next(
        (state[name] for name in ("best_estimator_", "regressor_", "estimator_") if name in state), None
    )


def real_names(names: Any) -> list[str]:
    """The names as text; none if they are those that a boosting library invents for an array's columns.

    Those are `Column_0`, `Column_1` and so on, or `0`, `1` and so on, in every position.
    """
    names = [str(name) for name in names]
    return [] if all(name in (f"Column_{index}", str(index)) for index, name in enumerate(names)) else names


def stated_sizes(shape: Any) -> list[int | None]:
    """A library's input shape, with None for every size that is not a fixed number."""
    return [size if isinstance(size, int) and size > 0 else None for size in shape]


def fixed_batches(count: int, size: int) -> Iterator[list[int]]:
    """The indices of `count` rows, in batches of exactly `size`. The first rows fill up the last batch."""
    for start in range(0, count, size):
        yield [index % count for index in range(start, start + size)]
