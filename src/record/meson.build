# QEMU loads the plugin, so it cannot depend on a sanitizer's run time.
plugin_settings = {
  'include_directories': private_include, 'dependencies': dependency('threads'),
  'gnu_symbol_visibility': 'hidden', 'link_args': '-s',
  'override_options': ['b_sanitize=none', 'b_coverage=false', 'b_lto=false'],
}
plugin = shared_module('sightline-qemu',
                       files('plugin/exec.c', 'plugin/mappings.c', 'plugin/peek.c',
                             'plugin/plugin.c', 'plugin/send.c', 'plugin/signals.c'),
                       kwargs: plugin_settings)
to_initializer = find_program('plugin/to-initializer')
lib_sources += custom_target(input: plugin, output: 'plugin_image.inc', capture: true,
                             command: [to_initializer, '@INPUT@'])

lib_sources += files('elf_query.c', 'emulate.c', 'emulator.c', 'etm_encoder.c', 'event_spec.c',
                     'execution_log.c', 'filter.c', 'guest.c', 'guest_memory.c', 'guest_page.c',
                     'guest_thread.c', 'machine.c', 'model.c', 'output.c', 'perf_writer.c',
                     'record.c', 'sink.c', 'stretch.c', 'tracer.c')

lib_sources += files('folder.c', 'funnel.c', 'kallsyms.c', 'spe_encoder.c', 'speculation.c')
subdir('doctor')
subdir('live')
subdir('probes')
subdir('system')
