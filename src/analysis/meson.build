lib_sources += files('filter.c', 'interned.c', 'profile.c', 'sampling.c', 'span.c', 'time_filter.c')
