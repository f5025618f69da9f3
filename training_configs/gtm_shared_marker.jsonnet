// The ablation of gtm_title: both heads read one marker.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({ strategy: 'gtm', markers: 1 })
