"""Reads the weights of a trained model: an archive, or an export's int8 graphs."""

import io
from pathlib import Path

import torch

from qfsum_plugin.archives import archive_member
from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import read_checked_files, read_manifest


def archived_weights(archive: str | Path) -> dict[str, torch.Tensor]:
    with archive_member(archive, "weights.th") as file:
        return torch.load(io.BytesIO(file.read()), map_location="cpu", weights_only=True)


def exported_weights(folder: Path) -> dict[str, torch.Tensor]:
    """The weights as the archive named them, to within the export's rounding."""
    import onnx

    manifest = read_manifest(folder)
    if "weights" not in manifest:
        raise QfsumError(f"{folder} cannot be trained further; name the archive that it came from")
    tensors = {
        (name, tensor.name): torch.tensor(onnx.numpy_helper.to_array(tensor))
        for name, content in read_checked_files(folder, manifest).items()
        if name.endswith(".onnx")
        for tensor in onnx.load_from_string(content).graph.initializer
    }
    weights, generator = {}, torch.Generator().manual_seed(0)
    for key, (graph, name, is_transposed, shape) in manifest["weights"].items():
        if (value := tensors.get((graph, name))) is None:
            codes = tensors[graph, f"{name}_quantized"]
            # Each weight gets a random place within its rounding step. From the step's middle, the
            # small updates of fine-tuning would all be rounded away again by the next export.
            within_step = torch.rand(codes.shape, generator=generator) - 0.5
            value = (codes + within_step) * tensors[graph, f"{name}_scale"]
        weights[f"network.{key}"] = (value.T if is_transposed else value).reshape(shape)
    for key in [key for key in weights if key.endswith(".codes")]:  # The word embeddings.
        table = key.removesuffix("codes")
        weights[f"{table}weight"] = weights.pop(key) * weights.pop(f"{table}scales")
    selection = manifest["selection"]
    heads = torch.tensor([selection["has_salience"], selection["has_relevance"]])
    return weights | {"trained_heads": heads}
