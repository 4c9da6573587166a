lib_sources += files('filter.c', 'interned.c', 'matching.c', 'profile.c', 'sampling.c', 'span.c', 'time_filter.c')
