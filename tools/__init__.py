"""Tools for those who work on auditfolio. They are not part of the installed package."""
