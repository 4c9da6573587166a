wrapped = []
foreach name : ['main', 'malloc', 'calloc', 'realloc', 'reallocarray', 'strdup', 'strndup',
                'asprintf', 'vasprintf', 'fdopen', 'opendir', 'ZSTD_createCCtx', 'ZSTD_createDCtx',
                'ZSTD_createDStream', 'aligned_alloc', 'pthread_create', 'mmap64', 'mremap', 'munmap']
  wrapped += '-Wl,--wrap=' + name
endforeach
executable('repeat', 'repeat.c', objects: sightline.extract_all_objects(recursive: true),
           dependencies: [sightline_internal, ncurses], link_args: wrapped)
