lib_sources += files('api.c', 'call_graph.c', 'call_tree.c', 'calls.c', 'durations.c',
                     'path_summaries.c', 'segments.c', 'stack.c', 'stack_report.c', 'stack_tally.c',
                     'stacks.c')
