"""Charts that one analysis alone needs."""

from auditfolio.site_builder.drawings.effects import bundles, summary
from auditfolio.site_builder.drawings.heatmaps import masks, surface
from auditfolio.site_builder.drawings.readable import shape, tree
from auditfolio.site_builder.drawings.thresholds import trade_off

__all__ = ["bundles", "masks", "shape", "summary", "surface", "trade_off", "tree"]
