lib_sources += files('audit.c', 'losses.c', 'remedies.c')
lib_sources += files('branches.c', 'filter.c', 'gaps.c', 'interned.c', 'overview.c', 'profile.c',
                     'ranges.c', 'results.c')
lib_sources += files('picks.c', 'span.c')
lib_sources += files('effects.c', 'legs.c', 'masking.c', 'regions.c', 'values.c')
lib_sources += files('sampling.c')
lib_sources += files('call_graph.c', 'call_tree.c', 'calls.c', 'durations.c', 'segments.c',
                     'stack.c', 'stack_report.c', 'stack_tally.c', 'stacks.c', 'summaries.c')
lib_sources += files('annotate.c', 'census.c')
lib_sources += files('data.c', 'data_layout.c', 'data_rows.c', 'sharing.c', 'touches.c')
lib_sources += files('hits.c')
lib_sources += files('summary.c', 'summary_tally.c')
