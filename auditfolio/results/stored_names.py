"""The names by which saved alternatives refer to our classes and functions.

To move or rename one, change its path in LOCATIONS and keep its key. To rename a field, add it to
RENAMED_FIELDS. A field that is added needs a default in its class.
"""

# The permanent name that a file holds, and where that class or function is now.
LOCATIONS = {
    "Adapter": "auditfolio.experiments.adapters.base:Adapter",
    "LightGbmBooster": "auditfolio.experiments.adapters.boosters:LightGbmBooster",
    "XgboostBooster": "auditfolio.experiments.adapters.boosters:XgboostBooster",
    "Keras": "auditfolio.experiments.adapters.keras:Keras",
    "Pyfunc": "auditfolio.experiments.adapters.mlflow:Pyfunc",
    "Onnx": "auditfolio.experiments.adapters.onnx:Onnx",
    "SavedAlternative": "auditfolio.experiments.adapters.opening:SavedAlternative",
    "Statsmodels": "auditfolio.experiments.adapters.statsmodels:Statsmodels",
    "Held": "auditfolio.experiments.analyses.alternatives.candidates:Held",
    "Corrected": "auditfolio.experiments.analyses.alternatives.correction:Corrected",
    "Learnt": "auditfolio.experiments.analyses.alternatives.learners:Learnt",
    "Column": "auditfolio.experiments.data.column:Column",
    "Answers": "auditfolio.experiments.data.conditions:ConditionEncoder",
    "Condition": "auditfolio.experiments.data.conditions:Condition",
    "Reader": "auditfolio.experiments.data.reader:Reader",
    "Portable": "auditfolio.experiments.models.alternative:Portable",
    "Reference": "auditfolio.experiments.models.alternative:Reference",
    "Additive": "auditfolio.experiments.models.fast.additive:Additive",
    "DeepForest": "auditfolio.experiments.models.fast.deep_forest:DeepForest",
    "Dense": "auditfolio.experiments.models.fast.dense:Dense",
    "Forest": "auditfolio.experiments.models.fast.forest:Forest",
    "KernelSum": "auditfolio.experiments.models.fast.kernels:KernelSum",
    "LeafSets": "auditfolio.experiments.models.fast.leaf_sets:LeafSets",
    "Nodes": "auditfolio.experiments.models.fast.leaf_sets:Nodes",
    "Network": "auditfolio.experiments.models.fast.network:Network",
    "FastScorer": "auditfolio.experiments.models.fast.scorer:FastScorer",
    "Link": "auditfolio.experiments.models.fast.scorer:Link",
    "in_batches": "auditfolio.experiments.models.fast.scorer:in_batches",
    "BinaryDecoder": "auditfolio.experiments.models.supplied.binary:BinaryDecoder",
    "Caller": "auditfolio.experiments.models.supplied.decoding:Caller",
    "Launch": "auditfolio.experiments.models.supplied.environment:Launch",
    "Cast": "auditfolio.experiments.models.supplied.frames:Cast",
    "Constant": "auditfolio.experiments.models.supplied.frames:Constant",
    "Frames": "auditfolio.experiments.models.supplied.frames:Frames",
    "Lookup": "auditfolio.experiments.models.supplied.frames:Lookup",
    "OffsetColumns": "auditfolio.experiments.models.supplied.offsets:OffsetColumns",
    "Supplied": "auditfolio.experiments.models.supplied.wrapper:Supplied",
    "as_array": "auditfolio.experiments.models.supplied.wrapper:as_array",
    "as_frame": "auditfolio.experiments.models.supplied.wrapper:as_frame",
    "as_polars": "auditfolio.experiments.models.supplied.wrapper:as_polars",
    "Blinded": "auditfolio.experiments.models.trained.blinding:Blinded",
    "FeatureMask": "auditfolio.experiments.models.trained.blinding:FeatureMask",
    "SmoothEncoding": "auditfolio.experiments.models.trained.encoding:SmoothEncoding",
    "TreeEncoding": "auditfolio.experiments.models.trained.encoding:TreeEncoding",
    "EstimatorMargin": "auditfolio.experiments.models.trained.estimators:EstimatorMargin",
    "Shape": "auditfolio.experiments.models.trained.gam:Shape",
    "Shapes": "auditfolio.experiments.models.trained.gam:Shapes",
    "Rules": "auditfolio.experiments.models.trained.rules:Rules",
    "Calibrated": "auditfolio.experiments.models.trained.training:Calibrated",
    "ColumnSettings": "auditfolio.study.table:ColumnSettings",
    "ModelSettings": "auditfolio.study.models:ModelSettings",
}

# For each permanent name, the earlier names of its fields and their current ones. The class must set
# `__setstate__ = restore_fields`.
RENAMED_FIELDS = {
    "Answers": {"asked": "conditions"},
    "Caller": {"reading": "decoder"},
    "Column": {"has_gaps": "has_missing"},
    "Rules": {"asked": "conditions"},
    "Supplied": {"_reading": "_import_scope", "_witness": "_reference"},
}

# Format 2 held import paths instead. These are its modules, with the permanent name of each thing in them.
# They are relative to `auditfolio`, and never change.
FORMAT_2_MODULES = {
    "experiments.analyses.alternatives.candidates": ("Held",),
    "experiments.analyses.alternatives.correction": ("Corrected",),
    "experiments.analyses.alternatives.learners": ("Learnt",),
    "experiments.data.column": ("Column",),
    "experiments.data.conditions": ("Answers", "Condition"),
    "experiments.data.reader": ("Reader",),
    "experiments.models.fast.additive": ("Additive",),
    "experiments.models.fast.deep_forest": ("DeepForest",),
    "experiments.models.fast.forest": ("Forest",),
    "experiments.models.fast.kernels": ("KernelSum",),
    "experiments.models.fast.leaf_sets": ("LeafSets", "Nodes"),
    "experiments.models.fast.network": ("Network",),
    "experiments.models.fast.scorer": ("FastScorer", "Link", "in_batches"),
    "experiments.models.portable": ("Portable",),
    "experiments.models.supplied.adapters": (
        "Adapter",
        "LightGbmBooster",
        "Onnx",
        "Pyfunc",
        "Statsmodels",
        "XgboostBooster",
    ),
    "experiments.models.supplied.binary": ("BinaryDecoder",),
    "experiments.models.supplied.carrier": ("Supplied", "as_array", "as_frame", "as_polars"),
    "experiments.models.supplied.frames": ("Cast", "Constant", "Frames", "Lookup"),
    "experiments.models.supplied.reading": ("Caller",),
    "experiments.models.trained.encoding": ("SmoothEncoding", "TreeEncoding"),
    "experiments.models.trained.estimators": ("EstimatorMargin",),
    "experiments.models.trained.gam": ("Shape", "Shapes"),
    "experiments.models.trained.rules": ("Rules",),
    "experiments.models.trained.training": ("Calibrated",),
    "study": ("ColumnSettings", "ModelSettings"),
}
# What format 2 called a class, where that is not its permanent name.
FORMAT_2_NAMES = {"BinaryDecoder": "YesOrNo"}
