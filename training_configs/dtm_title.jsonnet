// Distillation training, with the title as the query.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ strategy: 'dtm' })
