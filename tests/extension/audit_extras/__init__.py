"""A package that adds an analysis and a model to auditfolio, as anyone's could."""
