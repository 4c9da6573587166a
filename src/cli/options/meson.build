cli_sources += files('chosen_call.c', 'flags.c', 'perf_compat.c', 'sort_keys.c', 'suggest.c')
