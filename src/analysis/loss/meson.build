lib_sources += files('accounting.c', 'api.c', 'breaks.c', 'losses.c', 'remedies.c')
