// The baseline: one marker a sentence, and no query.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ markers: 1, query_tokens: 0 })
