# QEMU loads the plugin, so it cannot depend on a sanitizer's run time.
plugin_settings = {
  'include_directories': private_include, 'dependencies': dependency('threads'),
  'gnu_symbol_visibility': 'hidden', 'link_args': '-s',
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
}
plugin = shared_module('sightline-qemu',
                       files('death.c', 'exec.c', 'mappings.c', 'peek.c', 'plugin.c',
                             'registers.c', 'send.c', 'signals.c', 'waits.c',
                             '../../os/maps_line.c'),
                       kwargs: plugin_settings)
to_initializer = find_program('to-initializer')
