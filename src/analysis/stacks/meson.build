lib_sources += files('api.c', 'call_graph.c', 'call_tree.c', 'calls.c', 'durations.c',
                     'folding.c', 'function_sums.c', 'graft.c', 'legs.c', 'listed.c',
                     'parked.c', 'path_summaries.c', 'piece.c', 'piece_maker.c', 'quirks.c',
                     'saved.c', 'segments.c', 'stack.c', 'stack_report.c', 'stack_tally.c',
                     'stacks.c', 'stints.c', 'subtrees.c', 'switches.c')
