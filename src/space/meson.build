lib_sources += files('build.c', 'contest.c', 'history.c', 'interval_index.c', 'jit.c',
                     'neighbours.c', 'space.c', 'thread_table.c')
