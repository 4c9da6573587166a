lib_sources += files('batch.c', 'config.c', 'decoder.c', 'direct.c', 'elements.c', 'fast_path.c',
                     'lister.c', 'packet.c', 'resolve.c', 'return_stack.c', 'scanner.c',
                     'scanner_avx512.c', 'stream.c',
                     'survey.c')
