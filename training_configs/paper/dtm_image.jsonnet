// The English paper's distillation training, with the first image caption as the query.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { strategy: 'dtm', query_source: 'caption' })
