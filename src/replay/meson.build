lib_sources += files('api.c', 'connection.c', 'documents.c', 'images.c', 'made_up_stack.c', 'playback.c',
                     'run_control.c', 'staging.c', 'stub.c', 'symbol_file.c', 'timeline.c')
