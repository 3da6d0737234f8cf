"""Decides which sums of outcomes and decisions are published, so that no small group's follows from them."""
