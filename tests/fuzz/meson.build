fuzz_sources = files('bundle.c', 'differential.c', 'etm.c', 'frames.c', 'fuzz.c', 'listings.c',
                     'mappings.c', 'packets.c', 'program.c', 'questions.c', 'recordings.c', 'rig.c',
                     'sdt.c')
fuzz_targets = static_library('fuzz_targets', fuzz_sources, dependencies: sightline_internal)
fuzz_wraps = ['-Wl,--wrap=mmap64,--wrap=munmap,--wrap=madvise']

executable('replay', 'replay.c', link_whole: fuzz_targets, link_args: fuzz_wraps,
           dependencies: sightline_internal)

# As scripts/fuzz sets the build up.
if '-fsanitize=fuzzer-no-link' in get_option('c_args')
  executable('fuzzer', 'libfuzzer.c', link_whole: fuzz_targets,
             link_args: fuzz_wraps + ['-fsanitize=fuzzer'], dependencies: sightline_internal)
endif
