lib_sources += files('binaries.c', 'cache.c', 'code_watch.c', 'collector.c', 'coresight.c',
                     'cpu_holds.c', 'descriptors.c', 'etm.c', 'etr_gauge.c', 'host.c', 'kcore.c',
                     'kernel.c', 'mappings.c', 'module_symbols.c', 'module_watch.c', 'modules.c',
                     'plan.c', 'pmu.c', 'ring.c', 'running.c', 'sampled.c', 'session.c', 'spe.c',
                     'tracepoint.c', 'trigger_points.c', 'trigger_watch.c')
