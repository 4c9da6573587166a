lib_deps += dependency('libelf')
lib_sources += files('catalogue.c', 'elf.c', 'exports.c', 'jit.c', 'kernel.c', 'load.c',
                     'module.c', 'search.c', 'store.c', 'unpack.c', 'zip.c')
