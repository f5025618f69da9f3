"""The sizes of sequences that lie end to end, and the index tensors that follow from them."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor


def upload(values: np.ndarray, device: torch.device) -> Tensor:
    """A blocking copy would wait until a GPU had finished all its queued work."""
    return torch.from_numpy(values).to(device, non_blocking=True)


class Sizes:
    """Each tensor is worked out on the host, once for all the layers that use it."""

    def __init__(self, sizes: Iterable[int], device: torch.device) -> None:
        self.each = list(sizes)
        self.longest = max(self.each)
        self.device = device
        self._bounds = np.cumsum([0, *self.each], dtype=np.int32)

    def scaled(self, times: int = 1, plus: int = 0) -> Sizes:
        return Sizes((size * times + plus for size in self.each), self.device)

    @cached_property
    def bounds(self) -> Tensor:
        """Where each sequence starts, and then where the last one ends."""
        return upload(self._bounds, self.device)

    @cached_property
    def owners(self) -> Tensor:
        """Each item's sequence."""
        return upload(np.repeat(np.arange(len(self.each)), self.each), self.device)

    @cached_property
    def positions(self) -> Tensor:
        """Each item's place in its sequence."""
        starts = np.repeat(self._bounds[:-1], self.each)
        return upload(np.arange(len(starts)) - starts, self.device)

    @cached_property
    def mask(self) -> Tensor:
        """True for the real items of a padded batch."""
        return upload(np.arange(self.longest) < np.array(self.each)[:, None], self.device)

    @cached_property
    def _slots(self) -> Tensor:
        """Indexing by `mask` would wait for a GPU to count the items; by these it does not."""
        return self.owners * self.longest + self.positions

    def pad(self, packed: Tensor) -> Tensor:
        padded = packed.new_zeros(len(self.each) * self.longest, *packed.shape[1:])
        return padded.index_copy(0, self._slots, packed).unflatten(0, (-1, self.longest))

    def unpad(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._slots)


# None stands for a single sequence, which is all that an exported graph handles.
Lengths = Sizes | None
