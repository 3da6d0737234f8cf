"""The limits by which analyses judge calibration, and pages describe it."""

DECILES = 10
# The calibration slopes, and the intercepts in log-odds, of probabilities that are roughly right.
CALIBRATION_MARGINS = {"calibration_slope": (2 / 3, 3 / 2), "calibration_intercept": (-0.5, 0.5)}
