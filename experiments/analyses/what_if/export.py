"""A trained model as JSON, for `assets/models.js` to run in the browser. It holds no training row."""

from typing import Any

import numpy as np

from auditfolio.experiments.data.conditions import ConditionEncoder
from auditfolio.experiments.models.fast.additive import Additive
from auditfolio.experiments.models.fast.forest import Forest
from auditfolio.experiments.models.fast.kernels import KernelSum
from auditfolio.experiments.models.fast.network import Network
from auditfolio.experiments.models.fast.scorer import FastScorer
from auditfolio.experiments.models.fast.tabnet_network import RELAXATION
from auditfolio.experiments.models.trained.encoding import SmoothEncoding, TreeEncoding
from auditfolio.experiments.models.trained.gam import Shapes
from auditfolio.specs.plots.what_if import ExportedModel

Json = dict[str, Any]


class NoBrowserForm(TypeError):
    """The page's script cannot run this kind of model."""


def export(model: FastScorer) -> ExportedModel:
    """Return the model as JSON, or raise NoBrowserForm.

    It holds the encoding, the fitted form, the slope and intercept, and the link's `floor` if there is one.
    An unknown encoding or form cannot be exported, nor can a forest that splits on sets of categories.
    """
    exported = ExportedModel(
        encoding=_encoding(model.encode), form=_form(model.form), slope=model.slope, intercept=model.intercept
    )
    return exported if model.link.floor is None else {"floor": numbers(model.link.floor), **exported}


def numbers(values: Any) -> Any:
    """Return an array as nested lists that JSON can hold: NaN becomes None, and infinity ±1e300."""
    array = np.clip(np.asarray(values, float), -1e300, 1e300)
    return np.where(np.isnan(array), np.array(None), array).tolist()


def _encoding(encode: Any) -> Json:
    """Return the model's feature preprocessing as JSON, or raise NoBrowserForm.

    It knows TreeEncoding, SmoothEncoding, Shapes and ConditionEncoder, whose `kind` is "ranks", "smooth",
    "shapes" and "answers" respectively.
    """
    match encode:
        case TreeEncoding():
            ranks = {str(index): table.tolist() for index, table in encode.ranks.items()}
            return {"kind": "ranks", "ranks": ranks} | {
                name: numbers(getattr(encode, name)) for name in ("centres", "lows", "highs")
            }
        case SmoothEncoding():
            curves = [
                [None if knots is None else knots.tolist(), table.tolist()] for knots, table in encode.curves
            ]
            return {"kind": "smooth", "curves": curves, "flagged": list(encode.flagged)}
        case Shapes():
            shapes = [
                [shape.is_category, shape.points.tolist(), shape.terms.tolist(), shape.missing]
                for shape in encode.shapes
            ]
            return {"kind": "shapes", "shapes": shapes}
        case ConditionEncoder():
            return {
                "kind": "answers",
                "asked": [[item.index, item.test, float(item.value)] for item in encode.conditions],
            }
    raise NoBrowserForm(f"{type(encode).__name__} has no browser form")


def _form(form: Any) -> Json:
    """Return the model's fitted parameters as JSON.

    Raises NoBrowserForm for an unknown form, and for a forest that splits on sets of categories. An additive
    model gives only its kind, since its parameters are in its encoding.
    """
    match form:
        case Forest() if not len(form.nodes.sets):
            integer_arrays = {
                name: getattr(form.nodes, name).astype(int).tolist()
                for name in ("column", "left", "missing_right", "roots")
            }
            return {"kind": "forest", "number": numbers(form.nodes.number)} | integer_arrays
        case KernelSum():
            return {
                "kind": "kernels",
                "centres": form.centres.tolist(),
                "weights": form.weights.tolist(),
                "gamma": float(form.gamma),
            }
        case Network():
            layers = [layer.tolist() for layer in form.layers]
            return {
                "kind": "network",
                "layers": layers,
                "owners": form.owners.tolist(),
                "relaxation": RELAXATION,
            }
        case Additive():
            return {"kind": "additive"}
    raise NoBrowserForm(f"{type(form).__name__} has no browser form")
