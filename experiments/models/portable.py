"""The migration of alternatives that were saved in format 2.

Their pickles import this module before any other, which lets it provide the paths that they go on to name.
"""

from auditfolio.pickling import provide_format_2_paths

provide_format_2_paths()
