// The Chinese paper's further pre-training: whole-word spans, and frequent words as single tokens.
local qfsum = import '../qfsum.libsonnet';

qfsum.pretraining(qfsum.paper_lcsts { word_tokens: 20000 })
