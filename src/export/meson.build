flame_graph = meson.project_source_root() / 'third_party' / 'd3-flame-graph'
# Each script may use what those before it define.
scripts = []
foreach name : ['elements', 'data', 'view', 'names', 'table', 'summary', 'frames', 'flame',
                'functions', 'source', 'calls', 'changes', 'irqs', 'layouts', 'keyboard', 'main']
  scripts += 'page' / name + '.js'
endforeach
script = custom_target(input: scripts, output: 'report.js', capture: true,
                       command: ['cat', '@INPUT@'])
foreach part : [script, 'page/report.css', flame_graph / 'bundle.js', flame_graph / 'LICENSES.txt']
  lib_sources += custom_target(input: part, output: '@PLAINNAME@.inc', capture: true,
                               command: [to_initializer, '@INPUT@'])
endforeach

lib_sources += files('archive.c', 'archive_api.c', 'autofdo.c', 'binaries.c', 'bolt.c',
                     'callgrind.c', 'export.c',
                     'export_api.c', 'folded.c', 'frames.c', 'gcc.c', 'inputs.c', 'json.c',
                     'lcov.c', 'llvm.c', 'merge_api.c', 'perf.c', 'perfetto.c', 'pprof.c',
                     'profile.c', 'profile_entries.c', 'protobuf.c', 'source_profile.c')
subdir('html')
