// Further pre-training with whole-word spans, and frequent words as single tokens.
local qfsum = import 'qfsum.libsonnet';

qfsum.pretraining(qfsum.lcsts { word_tokens: 20000 })
