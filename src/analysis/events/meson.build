lib_sources += files('address.c', 'branches.c', 'cursor_api.c', 'events.c', 'ranges.c',
                     'samples_api.c', 'window.c')
