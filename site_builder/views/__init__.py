"""A view for each built-in analysis. `site_builder/view.py` says what one defines."""
