lib_sources += files('counter.c', 'ledger.c', 'packets.c', 'playback.c', 'reading.c', 'rows.c',
                     'schedule.c', 'seam.c', 'survey.c', 'survey_code.c', 'survey_collect.c',
                     'survey_order.c', 'survey_pair.c', 'survey_trial.c', 'tally.c', 'worker.c')
lib_sources += files('backlog.c', 'replay.c')
lib_sources += files('samples.c')
lib_sources += files('jumps.c')
lib_sources += files('survey_rounds.c', 'survey_scout.c')
