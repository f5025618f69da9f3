// The Chinese paper's baseline: BERTSUM on the encoder as it comes.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper_lcsts)
