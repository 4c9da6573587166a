lib_sources += files('characters.c', 'memory.c', 'options.c', 'recording.c', 'results.c', 'version.c')
