cli_sources += files('escape.c', 'event_rows.c', 'event_text.c', 'flags.c', 'job.c', 'ledger.c',
                     'main.c', 'messages.c', 'out.c', 'pager.c', 'progress.c', 'suggest.c',
                     'table.c', 'view.c')
cli_sources += files('call_graph.c', 'call_trace.c', 'habits.c', 'unnamed.c')

# One file for each command.
cli_sources += files('annotate.c')
cli_sources += files('archive.c')
cli_sources += files('merge.c')
cli_sources += files('doctor.c')
cli_sources += files('dump.c')
cli_sources += files('export.c')
cli_sources += files('info.c', 'losses.c')
cli_sources += files('record.c')
cli_sources += files('report.c')
cli_sources += files('script.c')
cli_sources += files('irqs.c', 'irq_states.c')
cli_sources += files('sample_rows.c')
cli_sources += files('data.c', 'data_counts.c', 'data_type.c', 'sort_keys.c')
cli_sources += files('hit_rows.c', 'probes.c')
