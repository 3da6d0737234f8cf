"""The commands that do more than run and render: `check`, `diff`, `explain` and `init`."""
