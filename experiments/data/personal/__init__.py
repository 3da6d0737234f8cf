"""Recognise the columns that identify people."""
