lib_sources += files('hits.c', 'hits_api.c', 'list_api.c', 'sites.c', 'timed_hits.c')
