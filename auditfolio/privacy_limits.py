"""The numbers behind what may be published. Analyses apply them, and pages quote them, from here."""

# No category is named, and no outcome or decision follows, for fewer people.
MIN_PEOPLE = 10
# A case that is explained, or a curve that is drawn, is a composite of this many people.
COMPOSITE_OF = 30
# Counts at many thresholds are rounded to this, and given only for groups this large.
ROUNDING = 10
MIN_GROUP_BY_THRESHOLD = 100
