"""What the extractor and the masked-language model share: an encoder that travels with them."""

import re
from pathlib import Path
from typing import Any

import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.nn import RegularizerApplicator

from qfsum_plugin.errors import QfsumError
from qfsum_plugin.extraction.manifest import from_mapping
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.modules.precision import autocast
from qfsum_plugin.modules.pretrained import EncoderSource

# torch raises RuntimeError for much else too, such as running out of memory.
_BAD_WEIGHTS = re.compile("loading state.dict|PytorchStreamReader|Invalid magic number")


class EncoderModel(Model):
    """
    # Parameters

    encoder : The fields of `EncoderSource`.
    precision : `auto`, `fp32` or `bf16`.
    pretrained : Start from the encoder's weights. Loading an archive turns it off.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: dict[str, Any],
        precision: str = "auto",
        pretrained: bool = True,
        regularizer: RegularizerApplicator | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__(vocab, regularizer, serialization_dir)
        self.source = from_mapping(EncoderSource, encoder)
        self.encoder_folder = self.source.folder(serialization_dir)
        self.subwords = Subwords.load(self.encoder_folder)
        self.precision = precision
        self.pretrained = pretrained

    def build_transformer(self) -> Any:
        return self.source.build(self.encoder_folder, self.subwords, self.pretrained)

    def autocast(self) -> torch.autocast:
        return autocast(self.precision, next(self.parameters()).device, self.pretrained)

    @classmethod
    def _load(cls, config: Params, serialization_dir: Path, *args: Any) -> Model:
        config["model"]["pretrained"] = False
        try:
            return super()._load(config, serialization_dir, *args)
        except RuntimeError as error:
            if not _BAD_WEIGHTS.search(str(error)):
                raise
            cause = " ".join(str(error).split())[:200]
            raise QfsumError(f"the weights are damaged or do not fit the model: {cause}") from error
