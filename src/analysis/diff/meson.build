lib_sources += files('api.c', 'comparison.c', 'pairing.c')
