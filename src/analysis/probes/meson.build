lib_sources += files('hits.c', 'hits_api.c', 'list_api.c')
