project('sightline', 'c', version: '0.1.0', license: 'Apache-2.0', meson_version: '>=1.0.0',
        default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=2', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64', '-Wshadow',
                      '-Wmissing-prototypes', '-Wvla', language: 'c')

public_include = include_directories('include')
private_include = include_directories('.', 'include', 'src')

# Each layer adds its sources, its libraries and its optional features.
lib_sources = []
lib_deps = [dependency('threads')]
features = {}

foreach layer : ['base', 'recording', 'isa', 'input', 'code', 'tape', 'space', 'debug', 'sdt',
                 'flow', 'etm', 'ocsd', 'spe', 'run', 'analysis', 'record', 'export', 'api']
  subdir('src' / layer)
endforeach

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

libsightline = static_library('sightline', lib_sources, include_directories: private_include,
                              dependencies: lib_deps, gnu_symbol_visibility: 'hidden')
sightline_internal = declare_dependency(link_with: libsightline, dependencies: lib_deps,
                                        include_directories: private_include)

cli_sources = []
subdir('src/cli')
# The command sees only the public header.
sightline = executable('sightline', cli_sources, include_directories: public_include,
                       implicit_include_directories: false, link_with: libsightline, install: true)

if get_option('tests')
  subdir('tests')
  subdir('bench')
endif
