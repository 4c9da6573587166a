flame_graph = meson.project_source_root() / 'third_party' / 'd3-flame-graph'
foreach part : ['page/flame.js', 'page/report.css', 'page/report.js', flame_graph / 'bundle.js',
                flame_graph / 'LICENSES.txt']
  lib_sources += custom_target(input: part, output: '@PLAINNAME@.inc', capture: true,
                               command: [to_initializer, '@INPUT@'])
endforeach

lib_sources += files('archive.c', 'archive_api.c', 'autofdo.c', 'binaries.c', 'bolt.c', 'export.c',
                     'export_api.c', 'folded.c', 'frames.c', 'gcc.c',
                     'html.c', 'html_parts.c', 'inputs.c', 'json.c',
                     'lcov.c', 'llvm.c', 'merge_api.c', 'perf.c', 'perfetto.c', 'pprof.c',
                     'profile.c', 'profile_entries.c', 'protobuf.c', 'source_profile.c')
