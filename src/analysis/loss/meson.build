lib_sources += files('accounting.c', 'api.c', 'losses.c', 'remedies.c')
