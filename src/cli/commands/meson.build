cli_sources += files('annotate.c', 'archive.c', 'calls.c', 'crash.c',
                     'data.c', 'diff.c', 'doctor.c', 'dump.c',
                     'export.c', 'info.c', 'irqs.c', 'merge.c', 'probes.c', 'record.c', 'report.c',
                     'replay.c', 'script.c')
