lib_sources += files('code.c', 'collect.c', 'order.c', 'pair.c', 'resolution.c', 'rounds.c',
                     'scout.c', 'sites.c', 'trial.c')
