lib_sources += files('block_cache.c', 'fast_walk.c', 'follow.c', 'known_legs.c',
                     'mapped_sections.c',
                     'path_cache.c', 'shared_blocks.c', 'site_choice.c', 'site_search.c',
                     'site_survey.c', 'walker.c')
