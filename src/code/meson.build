lib_deps += dependency('libelf')

# libdebuginfod is loaded when first needed, so the build takes only its header.
debuginfod_wanted = get_option('debuginfod').disable_auto_if(get_option('prefer_static'))
have_debuginfod = cc.has_header('elfutils/debuginfod.h', required: debuginfod_wanted)
features += {'debuginfod': have_debuginfod}
lib_deps += have_debuginfod ? dependency('dl') : []

lib_sources += files('catalogue.c', 'elf.c', 'exports.c', 'image.c', 'jit.c', 'kernel.c', 'kpti.c',
                     'lent.c', 'load.c', 'module.c', 'module_sites.c', 'search.c', 'server.c',
                     'site_reader.c', 'sites.c', 'store.c', 'this_kernel.c', 'unloads.c',
                     'unpack.c', 'zip.c')
