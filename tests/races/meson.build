# The command under ThreadSanitizer, for scripts/races. Only the layers that run on several threads
# are compiled again; the linker takes the rest from the ordinary library.
threaded = []
foreach source : lib_sources
  foreach layer : ['base', 'recording', 'code', 'space', 'decode', 'engine', 'record/probes',
                   'versions', 'analysis/events', 'analysis/listing', 'analysis/stacks',
                   'symbols']
    if '@0@'.format(source).startswith('src' / layer + '/')
      threaded += source
    endif
  endforeach
endforeach
executable('threaded', threaded, objects: sightline.extract_all_objects(recursive: true),
           dependencies: [sightline_internal, ncurses], c_args: ['-fsanitize=thread', '-g1'],
           link_args: '-fsanitize=thread', override_options: ['optimization=1'],
           build_by_default: false)
configure_file(output: 'config.h', configuration: config)
