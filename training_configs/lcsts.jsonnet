// BERTSUM on the archive of lcsts_pretrain.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor(qfsum.lcsts { encoder: 'runs/lcsts_pretrain/model.tar.gz' })
