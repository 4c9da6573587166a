lib_sources += files('api.c', 'doctor.c', 'host.c', 'permissions.c', 'trace_units.c')
