"""The environment variables from which native libraries take their number of threads when they are loaded."""

# Workers and models' environments set each to 1 by default, so that sums are always taken in the same order.
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
