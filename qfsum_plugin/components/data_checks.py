"""Checks that the data which chooses the best checkpoint is not trained on."""

import logging

from qfsum_plugin.corpora.corpus import Corpus
from qfsum_plugin.corpora.held_out import document_key, text_key
from qfsum_plugin.corpora.record import Row
from qfsum_plugin.errors import QfsumError

logger = logging.getLogger(__name__)


def check_validation_is_unseen(training: Corpus, validation: Corpus) -> None:
    """Refuse when one data set holds all of the other, and count a smaller overlap."""
    held_out = [_identity(row) for _, row in validation.rows()]
    trained_on = {_identity(row) for _, row in training.rows()}
    shared = sum(each in trained_on for each in held_out)
    overlap = (
        f"{shared} of the {len(held_out)} validation records in {validation.path} "
        f"are also in the training data, {training.path}"
    )
    if shared == len(held_out) or trained_on.issubset(held_out):
        raise QfsumError(f"{overlap}. Validate on other records, or on none")
    if shared:
        logger.warning("%s. Set 'exclude' to the validation data to leave them out", overlap)


def _identity(row: Row) -> bytes:
    """Another question about the same document is another record."""
    return document_key(row) + text_key(row.get("query") or None)
