lzma = dependency('liblzma', required: get_option('minidebuginfo'))
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h',
                            required: get_option('demangle'))
features += {'demangle': libiberty.found(), 'minidebuginfo': lzma.found()}

lib_deps += [dependency('libdw'), dependency('zlib'), lzma, libiberty]
lib_sources += files('dwarf_inlines.c')
lib_sources += files('companion.c', 'debug.c', 'demangle.c', 'dwarf_file.c', 'dwarf_lines.c',
                     'jit_lines.c', 'listing.c', 'plt.c', 'symtab.c', 'table.c')
# Names for data.
lib_sources += files('access.c', 'dwarf_index.c', 'function.c', 'graph.c', 'image.c',
                     'kernel_data.c', 'landing.c', 'layout.c', 'locals.c', 'location.c',
                     'objects.c', 'place.c', 'pool.c', 'relocate.c', 'spelling.c', 'spot.c',
                     'type_path.c', 'typeflow.c', 'typeflow_step.c', 'types.c', 'value.c')
lib_sources += files('disassembler.c', 'sources.c')
