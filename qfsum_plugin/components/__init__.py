"""Everything that registers with AllenNLP. Importing this package registers it all."""

import os

from qfsum_plugin.components import (  # noqa: F401
    callbacks,
    checkpointer,
    loader,
    masked_lm,
    masking,
    metric,
    model,
    optimization,
    predictor,
    readers,
    teachers,
    two_stages,
)

# Jsonnet cannot give an unset variable a default, so the configs test for "".
for _name in ("TRAIN", "VALIDATION", "ENCODER", "TEACHER", "SETTINGS"):
    os.environ.setdefault(f"QFSUM_{_name}", "")
