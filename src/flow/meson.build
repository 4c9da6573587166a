lib_sources += files('flow.c', 'follow.c', 'strides.c', 'walker.c')
