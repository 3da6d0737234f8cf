"""A dask cluster of two workers on this machine."""

import subprocess
import sys
from contextlib import contextmanager

from distributed import Client, LocalCluster


@contextmanager
def running_cluster(folder):
    """Its address, and its two workers."""
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as scheduler:
        address = scheduler.scheduler_address
        start = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--host", "127.0.0.1"]
        start += ["--no-nanny", "--no-dashboard", "--nthreads", "1"]
        workers = [subprocess.Popen(start, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(2)]
        try:
            with Client(address) as client:
                client.wait_for_workers(2, timeout=90)
            yield address, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
