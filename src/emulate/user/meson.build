foreach name, source : {'plugin_image.inc': plugin,
                        'fetch.inc': files('../../../scripts/arm64-packages')}
  lib_sources += custom_target(input: source, output: name, capture: true,
                               command: [to_initializer, '@INPUT@'])
endforeach

lib_sources += files('emulator.c', 'guest.c', 'guest_thread.c', 'packages.c', 'session.c')
