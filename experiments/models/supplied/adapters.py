"""One face for every library's fitted model. Each adapter makes the calls that the library's users make."""

import json
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from auditfolio.errors import UserError
from auditfolio.study import ModelSettings


class Adapter:
    """Any object with `predict_proba`, `decision_function` or `predict`, or a plain function."""

    def __init__(self, native: Any) -> None:
        self.native = native
        self.kind = type(native).__name__
        # What a reader should know of how it is called.
        self.notes: list[str] = []
        methods = ("predict_proba", "decision_function", "predict", "__call__")
        self.method = next((name for name in methods if hasattr(native, name)), None)

    @property
    def names(self) -> list[str]:
        """The columns that it asks for; none if it does not say."""
        # A TransformedTargetRegressor passes on only scikit-learn's own attribute.
        inner = getattr(self.native, "regressor_", self.native)
        given = (getattr(self.native, "feature_names_in_", None), getattr(inner, "feature_names_", None))
        return _real_names(next((names for names in given if names is not None), []))

    @property
    def takes_array(self) -> bool:
        """Whether it was fitted without column names."""
        return not self.names and hasattr(self.native, "n_features_in_")

    @property
    def classes(self) -> list[Any] | None:
        classes = getattr(self.native, "classes_", None)
        # A CatBoost regressor has an empty list.
        return None if classes is None else np.asarray(classes).tolist() or None

    @property
    def threshold(self) -> float | None:
        """The threshold that it says it has. It is believed only if its decisions bear it out."""
        if hasattr(self.native, "get_probability_threshold"):
            return float(self.native.get_probability_threshold())
        stated = getattr(self.native, "best_threshold_", getattr(self.native, "threshold", None))
        return float(stated) if isinstance(stated, float | np.floating) else None

    @property
    def decides(self) -> bool:
        """Whether it has a `predict` beside its scores."""
        return self.method in ("predict_proba", "decision_function") and hasattr(self.native, "predict")

    @property
    def compares_pairs(self) -> bool:
        """Whether its `decision_function` has a column for each pair of classes, as an SVC's may."""
        fitted = getattr(self.native, "best_estimator_", self.native)
        settings = fitted.get_params() if hasattr(fitted, "get_params") else {}
        return any(value == "ovo" for name, value in settings.items() if name.endswith("function_shape"))

    def scores(self, rows: Any) -> np.ndarray:
        """A column for each class, or one number or label for each row."""
        return np.asarray(self.answer(rows))

    def answer(self, rows: Any) -> Any:
        return getattr(self.native, str(self.method))(rows)

    def column_names(self, rows: Any) -> list[Any]:
        """Of its scores, where it gives them as a frame."""
        return list(getattr(self.answer(rows), "columns", []))

    def labels(self, rows: Any) -> np.ndarray:
        return np.asarray(self.native.predict(rows))


class LightGbmBooster(Adapter):
    @property
    def names(self) -> list[str]:
        return _real_names(self.native.feature_name())

    @property
    def takes_array(self) -> bool:
        return not self.names


class XgboostBooster(Adapter):
    """A Booster keeps neither the mark for a gap nor, by itself, stops at its best round."""

    def __init__(self, native: Any, settings: ModelSettings) -> None:
        super().__init__(native)
        self.missing = settings.missing if isinstance(settings.missing, float) else np.nan
        if settings.missing is not None and not np.isnan(self.missing):
            self.notes.append(f"It takes {self.missing:g} for a gap, as the study says.")
        rounds, best = native.num_boosted_rounds(), int(native.attr("best_iteration") or -1) + 1
        if 0 < best < rounds:
            # XGBClassifier predicts with the trees up to the best round, and marks the files that it saves.
            if (settings.trees or ("best" if native.attr("scikit_learn") else "all")) == "best":
                self.native = native[:best]
                self.notes.append(f"It uses its first {best:,} of {rounds:,} rounds, up to the best one.")
            else:
                self.notes.append(f"It uses all {rounds:,} rounds, though the best was round {best:,}.")

    @property
    def names(self) -> list[str]:
        return list(self.native.feature_names or [])

    @property
    def takes_array(self) -> bool:
        return not self.names

    def answer(self, rows: Any) -> Any:
        import xgboost

        return self.native.predict(xgboost.DMatrix(rows, missing=self.missing, enable_categorical=True))

    def learnt_gaps(self, values: np.ndarray) -> list[int]:
        """The columns of `values` in which the trees show that training had gaps."""
        learner = json.loads(self.native.save_raw("json"))["learner"]
        fields = ["split_indices", "split_conditions", "default_left", "left_children", "split_type"]
        trees = learner["gradient_booster"].get("model", {}).get("trees", [])
        nodes = pd.concat(
            [pd.DataFrame({name: tree[name] for name in fields}) for tree in trees]
            or [pd.DataFrame(columns=fields)]
        )
        found = []
        for column, splits in nodes.query("left_children >= 0 and split_type == 0").groupby("split_indices"):
            # With no gaps to learn from, all default to one side; and no split on a flag lies outside 0 to 1.
            is_flag = np.isin(values[:, column], (0, 1)).all()
            outside = is_flag and not splits["split_conditions"].between(1e-6, 1).any()
            found += [int(column)] * bool(outside or splits["default_left"].nunique() > 1)
        return found


class Statsmodels(Adapter):
    """Results of a fit, such as OLS, a GLM, Logit or MNLogit. One fitted with a formula picks its own
    columns."""

    @cached_property
    def _constant(self) -> int | None:
        """The place of the column that `add_constant` added."""
        names = [] if self._has_formula else self.native.model.exog_names
        return names.index("const") if "const" in names else None

    @property
    def _has_formula(self) -> bool:
        return getattr(self.native.model, "formula", None) is not None

    @property
    def takes_array(self) -> bool:
        names = self.native.model.exog_names
        return (
            not self._has_formula
            and all(re.fullmatch(r"const|x\d+", name) for name in names)
            and (type(self.native.model.data).__name__ != "PandasData")
        )

    @property
    def names(self) -> list[str]:
        if self._has_formula or self.takes_array:
            return []
        return [name for name in self.native.model.exog_names if name != "const"]

    def column_names(self, rows: Any) -> list[Any]:
        """MNLogit numbers its columns, and keeps its classes apart."""
        return list(getattr(self.native.model, "_ynames_map", {}).values())

    def answer(self, rows: Any) -> Any:
        if not self._has_formula:
            rows = np.asarray(rows, float)
            rows = rows if self._constant is None else np.insert(rows, self._constant, 1, axis=1)
        return self.native.predict(rows)


class Onnx(Adapter):
    """A graph with one input for each column, or one matrix. It is held as bytes, so that it can travel."""

    def __init__(self, content: bytes) -> None:
        super().__init__(content)
        self.kind, self.method = "ONNX graph", "run"
        self.inputs = [(item.name, item.type, item.shape) for item in self.session.get_inputs()]
        outputs = self.session.get_outputs()
        numeric = [item.name for item in outputs if "float" in item.type or "double" in item.type]
        if not numeric:
            raise UserError("its graph gives no scores. Export it with its probabilities.")
        telling = (name for word in ("prob", "logit") for name in numeric if word in name.lower())
        self.score_output = next(telling, numeric[-1])
        self.label_output = next((item.name for item in outputs if item.name not in numeric), None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "session"}

    @cached_property
    def session(self) -> Any:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        return onnxruntime.InferenceSession(self.native, options, ["CPUExecutionProvider"])

    @property
    def takes_array(self) -> bool:
        return len(self.inputs) == 1 and self.inputs[0][2][1:] not in ([], [1])

    @property
    def names(self) -> list[str]:
        return [] if self.takes_array else [name for name, _, _ in self.inputs]

    @property
    def decides(self) -> bool:
        return self.label_output is not None

    def answer(self, rows: Any) -> Any:
        answer = self._run(self.score_output, rows)
        # A ZipMap gives a mapping from class to probability for each row.
        return pd.DataFrame(answer) if isinstance(answer, list) else answer

    def labels(self, rows: Any) -> np.ndarray:
        return np.asarray(self._run(self.label_output, rows))

    def _run(self, output: str | None, rows: Any) -> Any:
        feed = {}
        for name, tensor, shape in self.inputs:
            kind = tensor.removeprefix("tensor(").removesuffix(")")
            values = rows if self.takes_array and not isinstance(rows, Mapping) else rows[name]
            if kind == "string":
                values = pd.DataFrame(values).astype(str).fillna("").to_numpy(object)
            array = np.asarray(values).astype({"float": "float32", "string": "object"}.get(kind, kind))
            feed[name] = (
                array.reshape((-1,) if len(shape) < 2 else (len(array), -1)) if len(shape) < 3 else array
            )
        return self.session.run([output], feed)[0]


class Pyfunc(Adapter):
    """An MLflow model whose flavour is only `python_function`."""

    @property
    def names(self) -> list[str]:
        schema = self.native.metadata.get_input_schema()
        return _real_names(schema.input_names()) if schema and schema.has_input_names() else []


def adapt(native: Any, settings: ModelSettings) -> Adapter:
    library, kind = type(native).__module__.partition(".")[0], type(native).__name__
    if (library, kind) == ("xgboost", "Booster"):
        return XgboostBooster(native, settings)
    if settings.missing is not None or settings.trees:
        raise UserError(
            f"missing and trees apply only to an XGBoost Booster, and this is a {kind}. Remove them."
        )
    if (library, kind) == ("lightgbm", "Booster"):
        return LightGbmBooster(native)
    if isinstance(native, bytes):
        return Onnx(native)
    if (library, kind) == ("onnxruntime", "InferenceSession"):
        return Onnx(native._model_bytes or Path(native._model_path).read_bytes())
    if (library, kind) == ("onnx", "ModelProto"):
        return Onnx(native.SerializeToString())
    if kind == "PyFuncModel":
        # The pyfunc of a library's model gives only its labels, so the library's own object is called.
        wrapped = set(native.metadata.flavors) > {"python_function"}
        return adapt(native.get_raw_model(), settings) if wrapped else Pyfunc(native)
    adapter = Statsmodels(native) if library == "statsmodels" else Adapter(native)
    if (library, kind) == ("auditfolio", "Portable"):
        if settings.threshold is not None:
            raise UserError(
                "it is an alternative, whose gap was confirmed at its own threshold. Remove threshold."
            )
        adapter.kind, adapter.notes = native.kind, list(native.notes)
    if adapter.method is None or isinstance(native, type):
        raise UserError(
            f"it is a {kind}, and neither a function nor a fitted object with predict_proba, "
            "decision_function or predict. Wrap it in one, or put its scores in the table and name them "
            "under scores."
        )
    return adapter


def _real_names(names: Any) -> list[str]:
    """LightGBM and CatBoost invent names for an array's columns."""
    names = [str(name) for name in names]
    return [] if all(name in (f"Column_{index}", str(index)) for index, name in enumerate(names)) else names
