// Two markers and the title, trained for salience alone.
local qfsum = import 'qfsum.libsonnet';

qfsum.extractor({})
