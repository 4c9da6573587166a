lib_sources += files('api.c', 'record.c')
