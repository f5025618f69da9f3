// BERTSUM on the archive of lcsts_pretrain. The paper tries 1 to 3 sentence layers.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.lcsts { encoder: 'runs/lcsts_pretrain/model.tar.gz', sentence_layers: 2 })
