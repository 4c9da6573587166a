system_plugin = shared_module('sightline-qemu-system',
                              files('../plugin/clocks.c', '../plugin/system.c'),
                              kwargs: plugin_settings)

foreach name, source : {'plugin_image.inc': system_plugin, 'init.inc': files('init')}
  lib_sources += custom_target(input: source, output: name, capture: true,
                               command: [to_initializer, '@INPUT@'])
endforeach

lib_sources += files('blocks.c', 'linux.c', 'linux_code.c', 'linux_filters.c', 'linux_tasks.c',
                     'qemu.c', 'remote.c', 'root.c', 'session.c', 'text.c', 'units.c')
