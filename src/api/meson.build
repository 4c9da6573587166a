lib_sources += files('characters.c', 'memory.c', 'narrowing.c', 'options.c', 'recording.c',
                     'results.c', 'version.c')
