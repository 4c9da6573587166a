lib_sources += files('dump_api.c', 'info_api.c', 'overview.c')
