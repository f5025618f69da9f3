// The best Chinese recipe that we found for some 8,000 pairs on two CPU cores.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.lcsts {
  target_words: 21,
  sentence_layers: 1,
  token_weight: 0.3,
  learning_rate: 7e-5,
  validations: 1,
  keep_best: 1,
})
