// Guided training, with the first image caption as the query.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ strategy: 'gtm', query_source: 'caption' })
