lib_sources += files('input.c', 'perf_attrs.c', 'perf_buffers.c', 'perf_etm.c', 'perf_events.c',
                     'perf_features.c', 'perf_files.c', 'perf_fragments.c', 'perf_header.c',
                     'perf_list.c', 'perf_open.c', 'perf_records.c', 'perf_timeline.c')
lib_deps += dependency('libzstd')
lib_sources += files('capture.c', 'ini.c', 'memory_dumps.c', 'registers.c', 'sink_dump.c',
                     'sink_probe.c', 'snapshot.c', 'tpiu.c')
lib_deps += dependency('libelf')
lib_sources += files('perf_event_names.c', 'perf_samples.c')
lib_sources += files('perf_spe.c')
lib_sources += files('archive.c')
lib_sources += files('lent.c')
