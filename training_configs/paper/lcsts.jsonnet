// The Chinese paper's model, on the archive of paper/lcsts_pretrain. It tries 1 to 3 sentence layers.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper_lcsts { encoder: 'runs/paper_lcsts_pretrain/model.tar.gz', sentence_layers: 2 })
