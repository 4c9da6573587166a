lib_sources += files('a32.c', 'a64.c', 'isa.c', 't32.c')
