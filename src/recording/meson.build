lib_sources += files('frames.c', 'recording.c')
