lib_sources += files('build.c', 'contest.c', 'copied_text.c', 'history.c', 'interval_index.c',
                     'jit.c', 'neighbours.c', 'space.c', 'thread_table.c')
