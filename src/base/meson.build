lib_sources += files('arena.c', 'error.c', 'file.c', 'lines.c', 'map.c', 'names.c', 'pages.c',
                     'threads.c', 'vec.c')
