lib_sources += files('api.c', 'backtraces.c', 'summary.c')
