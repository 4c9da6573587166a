project('sightline', 'c', version: '0.1.0', license: 'Apache-2.0', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true',
                          'default_library=both'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-Wshadow',
                      '-Wmissing-prototypes', '-Wvla', language: 'c')

public_include = include_directories('include')
private_include = include_directories('.', 'include', 'src')

# Each layer adds its sources, its libraries and its optional features.
lib_sources = []
lib_deps = [dependency('threads')]
features = {}

foreach layer : ['base', 'os', 'isa', 'recording', 'formats', 'formats/perf', 'code', 'space',
                 'sdt', 'symbols', 'datatypes', 'decode', 'decode/etm', 'decode/ocsd', 'decode/spe',
                 'engine', 'versions', 'placement', 'api',
                 'analysis', 'analysis/calls', 'analysis/crash', 'analysis/data', 'analysis/diff',
                 'analysis/events', 'analysis/flat', 'analysis/info', 'analysis/irqs',
                 'analysis/latency', 'analysis/listing',
                 'analysis/loss', 'analysis/probes', 'analysis/stacks',
                 'record/common', 'emulate/plugin', 'emulate', 'emulate/user', 'emulate/system',
                 'record/hardware', 'record/probes', 'record/doctor', 'record', 'replay', 'export']
  subdir('src' / layer)
endforeach

# The command's own library.
ncurses = dependency('ncursesw', required: get_option('tui'), method: 'pkg-config')
features += {'tui': ncurses.found()}

config = configuration_data()
config.set_quoted('SIGHTLINE_VERSION', meson.project_version())
feature_list = []
foreach name, enabled : features
  config.set10('HAVE_' + name.to_upper(), enabled)
  feature_list += '@0@: @1@'.format(name, enabled ? 'on' : 'off')
  summary(name, enabled ? 'on' : 'off', section: 'Features')
endforeach
config.set_quoted('SIGHTLINE_FEATURES', ', '.join(feature_list))
configure_file(output: 'config.h', configuration: config)

# The sources are compiled once, for the command, the tests and both installed libraries.
libsightline = static_library('sightline-internal', lib_sources, dependencies: lib_deps,
                              include_directories: private_include, pic: true,
                              gnu_symbol_visibility: 'hidden')
sightline_internal = declare_dependency(link_with: libsightline, dependencies: lib_deps,
                                        include_directories: private_include)

if get_option('default_library') != 'static'
  version_script = meson.current_source_dir() / 'src/api/libsightline.map'
  shared_library(
    'sightline', link_whole: libsightline, dependencies: lib_deps, install: true,
    version: meson.project_version(), soversion: '0',
    link_args: '-Wl,--version-script=' + version_script, link_depends: version_script)
endif
if get_option('default_library') != 'shared'
  # One object in which only sl_ names are global, so that none of ours clashes with a caller's.
  joined = custom_target(
    input: libsightline, output: 'joined.o',
    command: [cc.cmd_array(), '-r', '-nostdlib', '-o', '@OUTPUT@', '-Wl,--whole-archive', '@INPUT@',
              cc.get_id() == 'gcc' ? '-flinker-output=nolto-rel' : []])
  objcopy = run_command(cc.cmd_array(), '-print-prog-name=objcopy', check: true).stdout().strip()
  sealed = custom_target(
    input: joined, output: 'sightline.o',
    command: [objcopy, '--wildcard', '--keep-global-symbol=sl_*', '--keep-global-symbol=DW.ref.*',
              '@INPUT@', '@OUTPUT@'])
  static_library('sightline', sealed, install: true)
endif

install_subdir('include', install_dir: get_option('includedir'), strip_directory: true,
               install_tag: 'devel')
# libopencsd is C++, and has no pkg-config file to say so.
opencsd_static = not have_opencsd ? [] : [opencsd_c_api, opencsd_core,
                                          cc.find_library('stdc++', required: false)]
import('pkgconfig').generate(name: 'sightline', libraries: '-L${libdir} -lsightline',
                             description: 'Decodes Arm CoreSight trace into events and profiles',
                             libraries_private: [opencsd_static, lib_deps])

cli_sources = []
subdir('src/cli')
# The command sees only the public headers, and is linked statically so that it starts sooner.
sightline = executable('sightline', cli_sources, include_directories: [public_include, cli_include],
                       implicit_include_directories: false, link_with: libsightline, install: true,
                       dependencies: [ncurses, dependency('threads')],
                       link_args: get_option('prefer_static') ? '-static' : [])
subdir('packaging')

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
