// Fine-tunes the bundled model on your records. It needs only documents and summaries, from which
// it makes queries of every kind. Records with their own query and answer keep them.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.bundled {
  encoder: 'bundled',
  generated_queries: { topic_teacher: 'sentence-transformers/all-MiniLM-L6-v2' },
  relevance_weight: 1,
  learning_rate: 3e-5,
  head_learning_rate: 1e-4,
})
