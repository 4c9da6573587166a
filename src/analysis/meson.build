lib_sources += files('audit.c', 'losses.c', 'remedies.c')
lib_sources += files('branches.c', 'filter.c', 'gaps.c', 'interned.c', 'overview.c', 'profile.c',
                     'ranges.c', 'results.c')
lib_sources += files('picks.c', 'span.c')
lib_sources += files('effects.c', 'legs.c', 'masking.c', 'regions.c', 'values.c')
lib_sources += files('sampling.c')
