"""A data loader whose order depends only on the seed and the step."""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import torch
from allennlp.data import DataLoader, DatasetReader, Instance, TensorDict, Vocabulary
from allennlp.data.data_loaders.data_collator import allennlp_collate
from allennlp.nn.util import move_to_device
from more_itertools import constrained_batches

from qfsum_plugin.components.holding_out import data_source
from qfsum_plugin.components.readers import CachingReader
from qfsum_plugin.errors import QfsumError


def rank_and_world_size() -> tuple[int, int]:
    if not torch.distributed.is_initialized():
        return 0, 1
    return torch.distributed.get_rank(), torch.distributed.get_world_size()


@DataLoader.register("qfsum_token_budget")
class TokenBudgetLoader(DataLoader):
    """Registered as `qfsum_token_budget`. Reads batches from the reader's cache on disk.

    Without `passes` or `max_updates` it gives every example once, in order, on every rank:
    AllenNLP would drop the tail of uneven validation shards. With either it deals shuffled
    batches to the ranks, and an epoch is the stretch between two validations.

    # Parameters

    max_tokens : The size of a batch. A longer document is a batch by itself.
    batch_size : The most examples in a batch.
    passes : How often one stage goes through the data, within `min_updates` and `max_updates`.
        Without it, a stage takes all of `max_updates`.
    validations : How many epochs the passes are divided into.
    accumulation : The trainer's `num_gradient_accumulation_steps`.
    """

    def __init__(
        self,
        reader: DatasetReader,
        data_path: Any,
        max_tokens: int = 3000,
        batch_size: int | None = None,
        passes: float | None = None,
        min_updates: int = 1,
        max_updates: int | None = None,
        validations: int = 1,
        accumulation: int = 1,
    ) -> None:
        if not isinstance(reader, CachingReader):
            raise QfsumError("the qfsum_token_budget loader needs one of qfsum's readers")
        self._is_training = passes is not None or max_updates is not None
        self.source, data_path = data_source(reader, data_path, self._is_training)
        self.corpus = self.source.corpus(data_path)
        self.store = self.source.open(data_path)
        self.teacher_scores: Sequence[np.ndarray] | None = None
        self.updates_done_before_recovery = 0
        self.epochs_in_stage_1: int | None = None  # Set when a second stage follows it.
        self._reader = reader
        self._max_tokens = max_tokens
        self._batch_size = batch_size
        self._accumulation = accumulation
        self._seed = torch.initial_seed()
        self._vocab: Vocabulary | None = None
        self._device = torch.device("cpu")
        self._served = 0
        self._stream: Iterator[Sequence[int]] = iter(())
        self.batches_per_pass = sum(1 for _ in self.batches(range(len(self.store))))
        self._length = self.batches_per_pass
        if self._is_training:
            batches = math.inf if passes is None else passes * self.batches_per_pass
            updates = batches / (accumulation * rank_and_world_size()[1])
            updates = min(max(updates, min_updates), max_updates or math.inf)
            self._length = math.ceil(updates / validations) * accumulation

    @property
    def updates_per_epoch(self) -> int:
        return self._length // self._accumulation

    def batches(self, order: Sequence[int]) -> Iterator[Sequence[int]]:
        size = self.store.sizes.item
        return constrained_batches(order, self._max_tokens, self._batch_size, size, strict=False)

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[TensorDict]:
        if not self._is_training:
            for indexes in self.batches(range(len(self.store))):
                yield self.collate(map(self._example, indexes))
            return
        rank, world_size = rank_and_world_size()
        for _ in range(self._length):
            step = self._served
            if self.epochs_in_stage_1 and step >= self._length * self.epochs_in_stage_1:
                step -= self._length * self.epochs_in_stage_1
            if step == 0:  # Every stage starts on the same batches, so that systems pair up.
                self._stream = itertools.islice(self._shuffled_passes(), rank, None, world_size)
            indexes = next(self._stream)
            self._served += 1
            if self._served <= self.updates_done_before_recovery * self._accumulation:
                yield {}  # The trainer only counts these.
                continue
            # Masks and dropout then follow the step, and a recovered run repeats the original.
            random.seed(f"{self._seed} {step} {rank}")
            torch.manual_seed(random.getrandbits(63))
            yield self.collate(map(self._example, indexes))

    def _shuffled_passes(self) -> Iterator[Sequence[int]]:
        rng = np.random.default_rng(self._seed)
        while True:
            yield from self.batches(rng.permutation(len(self.store)).tolist())

    def _example(self, index: int) -> Any:
        example = self.store[index]
        if self.teacher_scores is not None:
            example.teacher = self.teacher_scores[index]
        return example

    def _instance(self, example: Any) -> Instance:
        instance = self._reader.to_instance(example)
        self._reader.apply_token_indexers(instance)
        if self._vocab is not None:
            instance.index_fields(self._vocab)
        return instance

    def collate(self, examples: Iterable[Any]) -> TensorDict:
        return move_to_device(allennlp_collate(list(map(self._instance, examples))), self._device)

    def iter_instances(self) -> Iterator[Instance]:
        return (self._instance(self._example(index)) for index in range(len(self.store)))

    def index_with(self, vocab: Vocabulary) -> None:
        self._vocab = vocab

    def set_target_device(self, device: torch.device) -> None:
        self._device = device
