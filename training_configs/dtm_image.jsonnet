// Distillation training, with the first image caption as the query.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ strategy: 'dtm', query_source: 'caption' })
