"""Choose the rows, features and groups of an audit, and split the rows."""
