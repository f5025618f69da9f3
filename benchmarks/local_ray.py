"""A private Ray on this machine, for its benchmark and its test."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock


@contextmanager
def local_ray(cores: int) -> Iterator[None]:
    """On loopback, with no dashboard or statistics. Enter it before Ray is imported."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with its
        # usage statistics off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        settings = {
            "HOME": home,
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Means "loopback only" on Linux too.
            "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
            "RAY_worker_niceness": "0",  # By default its workers give way to every other process.
        }
        with mock.patch.dict(os.environ, settings):
            import ray

            ray.init("local", num_cpus=cores, include_dashboard=False, object_store_memory=2**28)
            try:
                yield
            finally:
                ray.shutdown()
