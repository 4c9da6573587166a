lib_sources += files('archive.c', 'export.c')

flame_graph = meson.project_source_root() / 'third_party' / 'd3-flame-graph'
foreach part : ['page/flame.js', 'page/report.css', 'page/report.js', flame_graph / 'bundle.js',
                flame_graph / 'LICENSES.txt']
  lib_sources += custom_target(input: part, output: '@PLAINNAME@.inc', capture: true,
                               command: [to_initializer, '@INPUT@'])
endforeach

# One line for each format.
lib_sources += files('folded.c', 'frames.c')
lib_sources += files('html.c', 'html_parts.c', 'json.c')
lib_sources += files('perfetto.c', 'protobuf.c')
lib_sources += files('pprof.c')
lib_sources += files('autofdo.c', 'binaries.c', 'bolt.c', 'lcov.c', 'llvm.c', 'perf.c', 'profile.c')
