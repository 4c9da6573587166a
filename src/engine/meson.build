lib_sources += files('counter.c', 'demux.c', 'driver.c', 'gaps.c', 'jumps.c', 'ledger.c', 'merge.c',
                     'narrowing.c', 'owners.c', 'packets.c',
                     'pending_buffer.c', 'rows.c', 'samples.c', 'seam.c', 'settling.c', 'stored_tally.c',
                     'stream_clock.c', 'stream_table.c',
                     'sync_index.c', 'sync_points.c',
                     'tally.c', 'tape_reader.c', 'timed_reader.c', 'trim.c',
                     'version_map.c', 'worker.c')
