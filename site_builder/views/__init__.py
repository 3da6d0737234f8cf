"""The views of the built-in analyses. `site_builder/view.py` lists what a view must define."""
