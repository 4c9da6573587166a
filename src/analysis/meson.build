lib_sources += files('contexts.c', 'entries.c', 'excerpt.c',
                     'filter.c', 'interned.c', 'matching.c', 'profile.c',
                     'sampling.c', 'span.c', 'span_reader.c', 'syscalls.c', 'time_filter.c')
