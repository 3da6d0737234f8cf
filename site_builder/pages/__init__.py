"""Assemble the site's pages from the views."""
