"""Adverse action reasons: the principal reasons for each refusal.

Everything made here is about real people, and is private.
"""
