lib_sources += files('frames.c', 'memory.c', 'recording.c', 'switches.c', 'vfs.c')
