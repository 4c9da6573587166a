capstone = dependency('capstone', required: get_option('capstone'), include_type: 'system')
features += {'capstone': capstone.found()}
lib_deps += capstone
lib_sources += files('a64_operation.c', capstone.found() ? 'x86_operation.c' : 'x86_absent.c')

lib_sources += files('a32.c', 'a64.c', 'isa.c', 't32.c')
