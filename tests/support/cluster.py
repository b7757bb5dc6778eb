"""A Dask cluster of separate worker processes."""

import contextlib
import logging
import tempfile

import distributed


@contextlib.contextmanager
def cluster(workers=2, **options):
    with (
        tempfile.TemporaryDirectory() as spill,
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=spill,
            silence_logs=logging.CRITICAL,
            **options,
        ) as running,
        distributed.Client(running) as client,
    ):
        yield client
