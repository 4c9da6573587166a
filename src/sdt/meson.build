lib_sources += files('anchors.c', 'definition.c', 'maps.c', 'notes.c', 'operand.c', 'symbols.c', 'tracepoints.c')
