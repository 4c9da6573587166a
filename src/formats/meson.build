lib_deps += dependency('libzstd')
lib_deps += dependency('libelf')

lib_sources += files('archive.c', 'capture.c', 'console_log.c', 'ini.c', 'input.c', 'lent.c',
                     'memory_dumps.c',
                     'profile_file.c', 'registers.c', 'sink_dump.c', 'sink_probe.c', 'snapshot.c',
                     'tpiu.c')
