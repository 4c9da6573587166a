lib_sources += files('anchors.c', 'definition.c', 'notes.c', 'operand.c', 'symbols.c',
                     'tracepoints.c')
