"""Exact, faster forms of models, for rows that differ from known rows in few features."""
