lib_sources += files('counter.c', 'ledger.c', 'packets.c', 'playback.c', 'reading.c', 'rows.c',
                     'schedule.c', 'seam.c', 'tally.c', 'worker.c')
