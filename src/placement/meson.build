lib_sources += files('fit.c', 'framing_check.c', 'kernel.c', 'modules.c', 'placement.c',
                     'sightings.c')
