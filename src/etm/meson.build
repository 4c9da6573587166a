lib_sources += files('batch.c', 'config.c', 'decoder.c', 'direct.c', 'elements.c', 'fast_path.c',
                     'lister.c', 'packet.c', 'resolve.c', 'scanner.c', 'stream.c')
