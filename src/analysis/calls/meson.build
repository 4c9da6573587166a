lib_sources += files('api.c', 'call_log.c', 'callers.c', 'causes.c', 'comparison.c', 'intervals.c',
                     'listing.c', 'ranking.c', 'segment_reader.c')
