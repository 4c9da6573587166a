lib_sources += files('doctor.c', 'losses.c')
lib_sources += files('cursor.c', 'info.c', 'items.c', 'options.c', 'recording.c', 'report.c',
                     'version.c')
lib_sources += files('export.c')
lib_sources += files('irqs.c')
lib_sources += files('samples.c')
lib_sources += files('stacks.c')
lib_sources += files('annotate.c', 'archive.c')
lib_sources += files('data.c')
