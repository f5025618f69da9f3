"""The masked-language model for further pre-training, and its head."""

from typing import Any

import torch
import transformers
from allennlp.common import Lazy
from allennlp.data import TextFieldTensors, Vocabulary
from allennlp.models import Model
from allennlp.nn import InitializerApplicator
from allennlp_models.lm.modules.language_model_heads import LanguageModelHead
from torch import Tensor, nn

from qfsum_plugin.components.encoder_model import EncoderModel
from qfsum_plugin.components.masking import with_vocabulary_words
from qfsum_plugin.extraction.manifest import write_manifest
from qfsum_plugin.modules.encoder import Wanted
from qfsum_plugin.modules.fast_bert import fastest_encoder
from qfsum_plugin.modules.hub import fetch
from qfsum_plugin.modules.sizes import Sizes
from qfsum_plugin.preparation.masking import NOT_MASKED


@LanguageModelHead.register("qfsum_tied")
class TiedHead(LanguageModelHead):
    """Registered as `qfsum_tied`. BERT's head, whose output weights are the word embeddings."""

    def __init__(self, embeddings: nn.Embedding, input_dim: int) -> None:
        super().__init__()
        size, width = embeddings.weight.shape
        self.dense = nn.Linear(input_dim, width)
        self.activation = nn.GELU()
        self.norm = nn.LayerNorm(width)
        self.weight = embeddings.weight
        self.bias = nn.Parameter(torch.zeros(size))

    def get_input_dim(self) -> int:
        return self.dense.in_features

    def get_output_dim(self) -> int:
        return self.weight.shape[0]

    def forward(self, hidden_states: Tensor) -> Tensor:
        transformed = self.norm(self.activation(self.dense(hidden_states)))
        return nn.functional.linear(transformed, self.weight, self.bias)

    @torch.no_grad()
    def start_from(self, masked_lm: Any) -> None:
        """Copy a pretrained head. New words start as likely as the median token."""
        output = masked_lm.get_output_embeddings()
        outside = set(masked_lm.modules()) - set(masked_lm.base_model.modules()) - {output}
        for theirs in outside:
            for ours in (self.dense, self.norm):
                if type(theirs) is type(ours):
                    ours.load_state_dict(theirs.state_dict(), strict=False)
        if output.bias is not None:
            self.bias.fill_(output.bias.median())
            self.bias[: len(output.bias)] = output.bias


@Model.register("qfsum_masked_lm")
class MaskedLanguageModel(EncoderModel):
    """Registered as `qfsum_masked_lm`. Its archive can be named as the extractor's encoder.

    # Parameters

    head : A `LanguageModelHead`, built with the encoder's `embeddings` and `input_dim`.
    initializer : Applied last, to the parameters that its patterns name.
    """

    def __init__(
        self,
        vocab: Vocabulary,
        head: Lazy[LanguageModelHead] | None = None,
        initializer: InitializerApplicator | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(vocab, **kwargs)
        self.subwords = with_vocabulary_words(self.subwords, vocab)
        if self.is_new:
            write_manifest(self.encoder_folder, {"subwords": self.subwords.describe()})
        self.encoder = fastest_encoder(self.build_transformer())
        embeddings = self.encoder.transformer.get_input_embeddings()
        build = head.construct if head else TiedHead
        self.head = build(embeddings=embeddings, input_dim=self.encoder.width)
        if self.pretrained and not self.source.is_archive and isinstance(self.head, TiedHead):
            self.head.start_from(fetch(transformers.AutoModelForMaskedLM, self.source.name))
        if initializer:
            initializer(self)
        self._correct = self._predicted = 0

    def forward(self, text: TextFieldTensors) -> dict[str, Tensor]:
        batch = text["tokens"]
        mask = batch["mask"]
        is_target = batch["targets"] != NOT_MASKED
        targets = batch["targets"][is_target]
        lengths, counts = (Sizes(each.sum(1).tolist(), mask.device) for each in (mask, is_target))
        wanted = Wanted(is_target[mask].nonzero(), counts)
        with self.autocast():
            embedded = self.encoder.embed(batch["token_ids"][mask])
            encoded = self.encoder(embedded, batch["type_ids"][mask], lengths, wanted)
            logits = self.head(encoded.wanted).float()  # shape: (masked positions, vocabulary)
        self._correct += int((logits.argmax(1) == targets).sum())
        self._predicted += len(targets)
        loss = nn.functional.cross_entropy(logits, targets, reduction="sum")
        return {"loss": loss / max(1, len(targets))}

    def get_metrics(self, reset: bool = False) -> dict[str, float]:
        accuracy = self._correct / max(1, self._predicted)
        if reset:
            self._correct = self._predicted = 0
        return {"accuracy": accuracy}
