lzma = dependency('liblzma', required: get_option('minidebuginfo'))
libiberty = cc.find_library('iberty', has_headers: 'libiberty/demangle.h',
                            required: get_option('demangle'))
features += {'demangle': libiberty.found(), 'minidebuginfo': lzma.found()}

lib_deps += [dependency('libdw'), dependency('zlib'), lzma, libiberty]

lib_sources += files('aliases.c', 'cfi.c', 'companion.c', 'debug.c', 'demangle.c', 'disassembler.c', 'dwarf_file.c',
                     'dwarf_inlines.c', 'dwarf_lines.c', 'eh_frame.c', 'forms.c', 'go_table.c',
                     'jit_lines.c', 'namesakes.c', 'listing.c', 'plt.c',
                     'pool.c', 'relocate.c', 'shown_names.c', 'sources.c',
                     'symtab.c', 'table.c', 'templates.c',
                     'zstd_sections.c')
