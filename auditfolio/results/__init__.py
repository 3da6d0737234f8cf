"""The results that an audit stores, their provenance, and the comparison of two audits."""
