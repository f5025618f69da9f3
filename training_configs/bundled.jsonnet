// The recipe of the bundled model: both heads at once, on queries of every kind.
// It needs only articles and summaries. Records with their own query and answer keep them.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({
  reader: 'qfsum_records',
  query_source: 'query',
  generated_queries: {
    replace_given: 0.1,
    topic_teacher: 'sentence-transformers/all-MiniLM-L6-v2',
  },
  oracle: 'bertsum',
  oracle_sentences: 3,
  graded_labels: 0.5,

  encoder: 'cross-encoder/ms-marco-MiniLM-L4-v2',
  characters_from: 'google-bert/bert-base-chinese',
  encoder_dropout: 0,
  window_tokens: 256,
  query_tokens: 40,
  segments: 'query',
  lexical: true,
  pool_tokens: true,
  sentence_feedforward: 768,

  relevance_weight: 1,
  focus: 0.3,
  focus_growth: 0.5,
  length_penalty: 0.4,
  passes: 1,
  accumulation: 1,
  batch_tokens: 4000,
  decay: 'linear',
  warmup: 0.05,
  validations: 2,
  keep_best: 1,
})
