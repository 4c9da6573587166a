lib_sources += files('fast_walk.c', 'flow.c', 'follow.c', 'path_cache.c', 'places.c', 'walker.c')
