lib_sources += files('elf_query.c', 'event_spec.c', 'filter.c', 'kallsyms.c', 'outcome.c',
                     'snapshots.c', 'triggers.c')
