lib_sources += files('frames.c', 'memory.c', 'recording.c', 'vfs.c')
