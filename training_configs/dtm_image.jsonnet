// Distillation training, with the first image caption as the query.
// At the paper's λ of 0.3, a small corpus loses ROUGE against its summaries.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ strategy: 'dtm', teacher_weight: 0.1, query_source: 'caption' })
