lib_sources += files('memory.c', 'options.c', 'recording.c', 'results.c', 'version.c')
