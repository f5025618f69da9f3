// The best Chinese recipe that we found for some 8,000 pairs on two CPU cores.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.lcsts {
  target_words: 21,
  oracle_sentences: 3,
  graded_labels: 0.5,

  encoder_dropout: 0,
  lexical: true,
  pool_tokens: true,
  sentence_layers: 1,

  token_weight: 0.3,
  passes: 1,
  accumulation: 1,
  decay: 'linear',
  warmup: 0.1,
  learning_rate: 7e-5,
  validations: 1,
  keep_best: 1,
})
