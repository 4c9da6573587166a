lib_sources += custom_target(input: plugin, output: 'plugin_image.inc', capture: true,
                             command: [to_initializer, '@INPUT@'])

lib_sources += files('emulator.c', 'guest.c', 'guest_thread.c', 'session.c')
