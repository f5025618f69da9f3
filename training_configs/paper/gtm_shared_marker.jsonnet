// The English paper's ablation of gtm_title: both heads read one marker.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper { strategy: 'gtm', markers: 1 })
