// The bundled model's first stage: relevance, from a multilingual cross-encoder.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.bundled {
  encoder: 'cross-encoder/mmarco-mMiniLMv2-L12-H384-v1',
  vocabulary_from: 'FacebookAI/roberta-base',
  generated_queries: {
    none: 0,
    keywords: 0.4,
    topic: 0.4,
    title: 0.1,
    question: 0.1,
    topic_teacher: 'sentence-transformers/all-MiniLM-L6-v2',
  },
  teachers: [
    { type: 'similar_passage', share: 0.14 },
    { type: 'answer_removed', share: 0.1 },
    { type: 'other_language', share: 0.25 },
    { type: 'preamble', share: 0.05 },
  ],
  sampled_windows: 2,
  salience_weight: 0,
  relevance_weight: 1,
  batch_tokens: 4000,
  validations: 6,
  skip_bad_records: true,
  learning_rate: 6e-5,
  head_learning_rate: 7e-4,
})
