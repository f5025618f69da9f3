// The English paper's distillation training, with the title as the query.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { strategy: 'dtm' })
