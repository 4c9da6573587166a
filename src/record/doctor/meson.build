lib_sources += files('doctor.c', 'host.c', 'permissions.c', 'trace_units.c')
