lib_sources += files('build.c', 'cover.c', 'history.c', 'lives.c', 'space.c')
