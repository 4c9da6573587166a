# Only what the plugin calls of these is kept.
board_borrows = []
foreach source : ['base/map.c', 'base/vec.c', 'emulate/etm_encoder.c', 'emulate/exception.c',
                  'emulate/funnel.c', 'emulate/spe_encoder.c',
                  'emulate/speculation.c', 'emulate/stretch.c', 'emulate/tracer.c', 'isa/a32.c',
                  'isa/a64.c', 'isa/isa.c', 'isa/t32.c']
  board_borrows += files('../../src' / source)
endforeach

shared_module('board', files('cpu_buffer.c', 'etr.c', 'log.c', 'plugin.c', 'qemu.c', 'resources.c',
                             'spe.c', 'trace_unit.c'), board_borrows,
              include_directories: private_include, dependencies: dependency('threads'),
              gnu_symbol_visibility: 'hidden', c_args: ['-ffunction-sections', '-fdata-sections'],
              link_args: '-Wl,--gc-sections',
              override_options: ['b_sanitize=none', 'b_coverage=false', 'b_lto=true',
                                 'optimization=2'])
