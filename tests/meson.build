check = static_library('check', 'unit/check.c', dependencies: sightline_internal)

# Every tests/unit/test_*.c is a program of its own.
unit_tests = run_command('find', 'unit', '-name', 'test_*.c', check: true).stdout().split()
foreach source : unit_tests
  name = import('fs').stem(source)
  test(name, executable(name, source, dependencies: sightline_internal, link_with: check),
       protocol: 'tap', workdir: meson.project_source_root())
endforeach

executable('lookup', 'tools/lookup.c', dependencies: sightline_internal)
executable('opened', 'tools/opened.c', dependencies: sightline_internal)
executable('naming', 'tools/naming.c', dependencies: sightline_internal)
executable('classify', 'tools/classify.c', dependencies: sightline_internal)
executable('irq_states', 'tools/irq_states.c', dependencies: sightline_internal)
executable('work', 'tools/work.c', dependencies: sightline_internal)
executable('ask', 'tools/ask.c', dependencies: sightline_internal)
executable('listing', 'tools/listing.c', dependencies: sightline_internal)
executable('seek', 'tools/seek.c', dependencies: sightline_internal)
subdir('fuzz')
subdir('tools')
executable('decode', 'tools/decode.c', dependencies: sightline_internal)
subdir('races')
subdir('board')
