"""Keeps freed memory fit for the next batch."""

import ctypes
import platform

import torch

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.


def reuse_freed_memory() -> None:
    """glibc hands large tensors back to the kernel, and each update then faults them in again."""
    if platform.libc_ver()[0] == "glibc":
        for option in (_TRIM_THRESHOLD, _MMAP_THRESHOLD):
            ctypes.CDLL(None).mallopt(option, 1 << 29)


def needs_onednn(autocast: torch.autocast) -> bool:
    """oneDNN keeps a kernel for each batch shape, and those split freed memory into scraps.

    A run then grows by gigabytes. With MKL at hand, only bf16 is faster for oneDNN.
    """
    with autocast:
        return torch.is_autocast_enabled("cpu") or not torch.backends.mkl.is_available()
