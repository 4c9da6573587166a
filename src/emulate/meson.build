lib_sources += files('etm_encoder.c', 'exception.c', 'execution_log.c', 'funnel.c',
                     'guest_memory.c', 'guest_page.c', 'machine.c', 'model.c', 'sink.c',
                     'spe_encoder.c', 'speculation.c', 'stretch.c', 'tracer.c')
