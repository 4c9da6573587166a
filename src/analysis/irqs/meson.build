lib_sources += files('effects.c', 'masking.c', 'regions.c', 'state_tally.c', 'sub_blocks.c',
                     'values.c')
