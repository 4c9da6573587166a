lib_sources += files('accesses.c', 'api.c', 'data.c', 'data_layout.c', 'data_rows.c',
                     'hot_lines.c', 'sharing.c')
