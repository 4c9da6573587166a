lib_sources += files('config.c', 'decoder.c', 'elements.c', 'leap.c', 'lister.c', 'packet.c', 'sprint.c', 'stream.c')
