"""Run jobs in this process, in worker processes or on a dask cluster."""
