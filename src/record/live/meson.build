lib_sources += files('binaries.c', 'cache.c', 'child.c', 'coresight.c', 'code_watch.c',
                     'mappings.c', 'descriptors.c', 'etm.c',
                     'host.c', 'kcore.c', 'kernel.c', 'plan.c', 'pmu.c', 'ring.c', 'running.c',
                     'sampled.c', 'session.c', 'spe.c', 'sysfs.c')
