"""The plot data that analyses store beside their findings, with a module for each analysis that has any.

A `run` builds its `Result.plot` through these types, and its view reads the same JSON. A picture is a
base64-encoded PNG.
"""
