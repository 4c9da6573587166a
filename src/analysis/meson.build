lib_sources += files('contexts.c', 'entries.c', 'filter.c', 'interned.c', 'matching.c', 'profile.c',
                     'sampling.c', 'span.c', 'time_filter.c')
