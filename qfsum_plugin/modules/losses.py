"""The losses of Basic, GTM and DTM, as one weighted sum."""

from dataclasses import dataclass

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from qfsum_plugin.settings import Settings

_SCREENING_WEIGHT = 0.5


@dataclass(frozen=True)
class Objective(Settings):
    """The weight of each term. P is the salience score and l the teacher's relevance score.

    # Parameters

    salience : CE(salience label, P).
    relevance : CE(relevance label, relevance score).
    guide : CE(l, P), which is GTM's term.
    distill : (l - P) squared, which is DTM's term.
    tokens : CE of the token head, for each token.
    """

    salience: float = 1.0
    relevance: float = 0.0
    guide: float = 0.0
    distill: float = 0.0
    tokens: float = 0.0

    def __post_init__(self) -> None:
        self.check_range(*vars(self))

    def __call__(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The loss summed over sentences.

        `logits` has the columns salience and relevance, and `targets` has those and the
        teacher's. A target that is NaN, such as for an empty query, adds nothing.
        """
        salience, relevance = logits.unbind(1)
        loss = self.salience * known_entropy(salience, targets[:, 0])
        if self.relevance:
            loss = loss + self.relevance * known_entropy(relevance, targets[:, 1])
        taught = targets[:, 2]
        if self.guide:
            loss = loss + self.guide * known_entropy(salience, taught)
        if self.distill:
            distance = (taught.nan_to_num() - salience.sigmoid()) ** 2
            loss = loss + self.distill * (distance * ~taught.isnan()).sum()
        return loss


def known_entropy(logits: Tensor, targets: Tensor) -> Tensor:
    """The cross-entropy, summed over the targets that are not NaN."""
    entropy = binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none")
    return (entropy * ~targets.isnan()).sum()


def screening_loss(
    screened: Tensor, passages: Tensor, relevance: Tensor, has_answer: Tensor
) -> Tensor:
    """Of a branched network's early guess at each unit, and its guess at each whole window."""
    early, whole = known_entropy(screened, relevance), known_entropy(passages, has_answer)
    return _SCREENING_WEIGHT * (early + whole)
