lib_sources += files('api.c', 'effects.c', 'masking.c', 'regions.c', 'sub_blocks.c', 'values.c')
