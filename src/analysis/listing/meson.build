lib_sources += files('api.c', 'chunks.c', 'path_rows.c', 'pieces.c', 'row_code.c', 'row_merge.c',
                     'row_reader.c', 'row_table.c', 'scheduler.c', 'stretches.c')
