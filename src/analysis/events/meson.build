lib_sources += files('branches.c', 'cursor_api.c', 'ranges.c', 'samples_api.c')
