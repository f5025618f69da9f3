// The bundled model's second stage: salience. QFSUM_ENCODER names the first stage's archive.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.bundled {
  encoder: 'runs/bundled/relevance/model.tar.gz',
  // The trunk reads the query too, so this branch must learn to see past one.
  generated_queries: { none: 0.7, keywords: 0.1, topic: 0.1, title: 0, question: 0.1 },
  skip_bad_records: true,
  batch_tokens: 6000,
  learning_rate: 1.5e-4,
  head_learning_rate: 4e-4,
})
