lib_sources += files('attrs.c', 'buffers.c', 'etm.c', 'event_names.c', 'events.c', 'features.c',
                     'files.c', 'fragments.c', 'header.c', 'list.c', 'omissions.c', 'open.c',
                     'records.c', 'samples.c', 'snapshots.c', 'spe.c', 'spe_snapshots.c',
                     'start_syncs.c', 'switches.c', 'timeline.c', 'trace_ids.c', 'tracing_data.c',
                     'untraced.c', 'writer.c')
