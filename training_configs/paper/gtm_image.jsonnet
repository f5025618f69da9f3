// The English paper's guided training, with the first image caption as the query.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { strategy: 'gtm', query_source: 'caption' })
