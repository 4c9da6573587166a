cli_sources += files('flags.c', 'perf_compat.c', 'sort_keys.c', 'suggest.c')
