cli_sources += files('chosen_call.c', 'event_fields.c', 'flags.c', 'perf_compat.c', 'sort_keys.c', 'suggest.c')
