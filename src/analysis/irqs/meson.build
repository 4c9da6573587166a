lib_sources += files('effects.c', 'masking.c', 'path_reader.c', 'regions.c', 'selection.c',
                     'state_tally.c', 'sub_blocks.c', 'values.c')
