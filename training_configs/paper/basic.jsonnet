// The English paper's Basic: two markers and the title, trained for salience alone.
local qfsum = import '../qfsum.libsonnet';

qfsum.extractor(qfsum.paper)
