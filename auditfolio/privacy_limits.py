"""The limits on what may be published. Analyses apply them, and pages quote them, from here."""

from dataclasses import dataclass

# The minimum cell size: for fewer people, no category is named and no outcome or decision can be inferred.
MIN_PEOPLE = 10
# A case that is explained, or a curve that is drawn, is a composite of this many people.
COMPOSITE_OF = 30
# Counts at many thresholds are rounded to this, and given only for groups this large.
ROUNDING = 10
MIN_GROUP_BY_THRESHOLD = 100


@dataclass(frozen=True)
class Privacy:
    """The limits under which figures are computed. The same code gives the public and the exact figures."""

    # A group with fewer people gets no figure.
    min_people: int
    # Counts that could locate a person are rounded to a multiple of this.
    count_step: int
    # A smaller group gets no figures by threshold.
    min_group_by_threshold: int

    @property
    def is_exact(self) -> bool:
        return self.min_people == 1

    def rounded(self, value: float, decimals: int) -> float:
        """The value, rounded unless figures are exact."""
        return value if self.is_exact else round(value, decimals)


PUBLIC = Privacy(MIN_PEOPLE, ROUNDING, MIN_GROUP_BY_THRESHOLD)
# A smaller group would make the largest difference at each threshold a matter of luck.
EXACT = Privacy(min_people=1, count_step=1, min_group_by_threshold=30)
