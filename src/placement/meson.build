lib_sources += files('fit.c', 'kernel.c', 'modules.c', 'placement.c', 'sightings.c')
