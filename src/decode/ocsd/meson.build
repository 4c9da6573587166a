opencsd_wanted = get_option('opencsd')
opencsd_prefix = get_option('opencsd_prefix')
opencsd_headers = []
opencsd_folders = []
if opencsd_prefix != ''
  opencsd_wanted = opencsd_wanted.disabled() ? opencsd_wanted : true
  opencsd_headers = include_directories(opencsd_prefix / 'include', is_system: true)
  opencsd_folders = [opencsd_prefix / 'lib', opencsd_prefix / get_option('libdir')]
endif

# Its pkg-config file, where it has one, leaves out the C API.
opencsd_c_api = cc.find_library('opencsd_c_api', dirs: opencsd_folders, required: opencsd_wanted,
                                has_headers: 'opencsd/c_api/opencsd_c_api.h',
                                header_include_directories: opencsd_headers)
opencsd_core = cc.find_library('opencsd', dirs: opencsd_folders, required: opencsd_wanted)
have_opencsd = opencsd_c_api.found() and opencsd_core.found()
features += {'opencsd': have_opencsd}

if have_opencsd
  # We call only the C API, but must name the core too, or the loader takes the system's.
  opencsd_link_args = opencsd_prefix == '' ? [] : ['-Wl,--no-as-needed']
  opencsd = declare_dependency(dependencies: [opencsd_c_api, opencsd_core],
                               include_directories: opencsd_headers, link_args: opencsd_link_args)
  lib_deps += opencsd
  lib_sources += files('decoder.c', 'exceptions.c', 'lister.c', 'losses.c', 'tree.c', 'unit.c')
else
  lib_sources += files('absent.c')
endif
