cli_sources += files('call_causes.c', 'call_edges.c', 'call_graph.c', 'call_inversion.c',
                     'call_trace.c', 'crash_text.c',
                     'data_counts.c', 'data_lines.c', 'data_type.c', 'escape.c', 'event_code.c',
                     'event_rows.c', 'event_text.c', 'event_writer.c', 'hit_rows.c', 'irq_occurrences.c',
                     'irq_states.c', 'ledger.c', 'losses.c', 'messages.c', 'near_names.c', 'out.c', 'pager.c',
                     'progress.c', 'sample_rows.c', 'table.c', 'view.c')
