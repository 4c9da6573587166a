lib_sources += files('bpf_program.c', 'breakpoints.c', 'follower.c', 'hit_file.c', 'hit_format.c',
                     'selection.c', 'semaphores.c', 'session.c', 'uprobes.c')
