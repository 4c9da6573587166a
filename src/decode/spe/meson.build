lib_sources += files('packet.c', 'sources.c', 'spe.c')
