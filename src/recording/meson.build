lib_sources += files('frames.c', 'recording.c')
lib_sources += files('memory.c')
lib_sources += files('shelf.c')
