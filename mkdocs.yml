# For running MkDocs by hand on the pages of the last build.
INHERIT: templates/mkdocs.yml
docs_dir: build/pages
site_dir: build/site
