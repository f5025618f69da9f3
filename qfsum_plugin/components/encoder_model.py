"""What the extractor and the masked-language model share: an encoder that travels with them."""

import re
from contextlib import nullcontext
from typing import Any

import torch
from allennlp.common import Params
from allennlp.data import Vocabulary
from allennlp.models import Model
from allennlp.nn import RegularizerApplicator
from transformers.initialization import no_init_weights

from qfsum_compat.archives import config_being_opened, opening
from qfsum_plugin.components.agreement import agreed, check_overrides
from qfsum_plugin.errors import QfsumError, check_choice
from qfsum_plugin.extraction.subwords import Subwords
from qfsum_plugin.modules.precision import PRECISIONS, autocast
from qfsum_plugin.modules.pretrained import EncoderSource

# torch raises RuntimeError for much else too, such as running out of memory.
_BAD_WEIGHTS = re.compile("loading state.dict|PytorchStreamReader|Invalid magic number")


class EncoderModel(Model):
    """
    # Parameters

    encoder : Its name, or an `EncoderSource`. The readers use the same one.
    precision : `auto`, `fp32` or `bf16`.
    pretrained : Start from the encoder's weights, and not from random ones.
    """

    shared_settings: tuple[str, ...] = ("encoder",)

    def __init__(
        self,
        vocab: Vocabulary,
        encoder: EncoderSource | None = None,
        precision: str = "auto",
        pretrained: bool = True,
        regularizer: RegularizerApplicator | None = None,
        serialization_dir: str | None = None,
    ) -> None:
        super().__init__(vocab, regularizer, serialization_dir)
        check_choice("precision", precision, PRECISIONS)
        self.source: EncoderSource = agreed("encoder", encoder, serialization_dir)
        self.encoder_folder = self.source.folder(serialization_dir)
        self.subwords = Subwords.load(self.encoder_folder)
        self.precision = precision
        self.is_new = config_being_opened() is None  # Otherwise an archive's weights will follow.
        self.pretrained = pretrained and self.is_new

    def build_transformer(self) -> Any:
        with nullcontext() if self.is_new else no_init_weights():
            return self.source.build(self.encoder_folder, self.subwords, self.pretrained)

    def autocast(self) -> torch.autocast:
        return autocast(self.precision, next(self.parameters()).device, self.is_new)

    @classmethod
    def from_params(cls, params: Params, **extras: Any) -> Model:
        """The first weights depend on the seed alone, and not on what the readers have drawn."""
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(torch.initial_seed())
            return super().from_params(params, **extras)

    @classmethod
    def _load(cls, config: Params, serialization_dir: str, *args: Any) -> Model:
        check_overrides(config.as_dict(quiet=True), serialization_dir)
        try:
            with opening(config):
                return super()._load(config, serialization_dir, *args)
        except RuntimeError as error:
            if not _BAD_WEIGHTS.search(str(error)):
                raise
            cause = " ".join(str(error).split())[:200]
            raise QfsumError(f"the weights are damaged or do not fit the model: {cause}") from error
