lib_sources += files('build.c', 'cover.c', 'history.c', 'jit.c', 'lives.c', 'space.c')
lib_sources += files('contest.c', 'neighbours.c')
