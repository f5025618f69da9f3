// The English paper's guided training, with the title as the query.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { strategy: 'gtm' })
