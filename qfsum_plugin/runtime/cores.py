"""How many cores this process can keep busy."""

import math
import os
from pathlib import Path


def usable_cores(control_group: Path = Path("/sys/fs/cgroup")) -> int:
    """A container sees all of its host's cores, and is throttled past its quota of their time."""
    cores = os.process_cpu_count() or 1
    # Version 2 of Linux's control groups has the quota and its period in one file, 1 in two.
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((control_group / name).read_text() for name in names).split()
        except OSError:
            continue
        if quota.isdigit():  # No limit is "max" or -1.
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores
