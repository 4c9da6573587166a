lib_sources += files('binaries.c', 'cache.c', 'code_watch.c', 'coresight.c', 'descriptors.c',
                     'etm.c', 'host.c', 'kcore.c', 'kernel.c', 'mappings.c', 'plan.c', 'pmu.c',
                     'ring.c', 'running.c', 'sampled.c', 'session.c', 'spe.c')
