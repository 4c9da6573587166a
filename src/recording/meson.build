lib_sources += files('recording.c')
