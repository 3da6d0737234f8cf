"""The schema of a study file. The docstrings of its sections and keys are written for the study's author."""

from auditfolio.study.checks import WEB_ADDRESS
from auditfolio.study.domain import AnalysisName, Domain
from auditfolio.study.models import ListedModel, ModelSettings
from auditfolio.study.site import ReportSettings, Site
from auditfolio.study.table import ColumnSettings, ImageColumn, Sensitive, Source, Split
from auditfolio.study.target import Target, TargetTask
from auditfolio.study.top_level import Study

__all__ = [
    "WEB_ADDRESS",
    "AnalysisName",
    "ColumnSettings",
    "Domain",
    "ImageColumn",
    "ListedModel",
    "ModelSettings",
    "ReportSettings",
    "Sensitive",
    "Site",
    "Source",
    "Split",
    "Study",
    "Target",
    "TargetTask",
]
