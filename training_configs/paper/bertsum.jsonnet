// The English paper's baseline: one marker a sentence, no query, and BERTSUM's own oracle.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { markers: 1, query_tokens: 0, oracle: 'bertsum', oracle_sentences: 3 })
