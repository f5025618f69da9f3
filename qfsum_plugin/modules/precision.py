"""When to compute in bf16."""

import torch

from qfsum_plugin.errors import check_choice

PRECISIONS = ("auto", "fp32", "bf16")


def autocast(precision: str, device: torch.device, is_training_run: bool) -> torch.autocast:
    """`auto` takes bf16 where the hardware has it, except to predict on a CPU.

    There fp32 keeps a document's scores the same on every machine and in every batch.
    """
    check_choice("precision", precision, PRECISIONS)
    if precision != "auto":
        enabled = precision == "bf16"
    elif device.type == "cuda":
        enabled = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        enabled = is_training_run and torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled)
