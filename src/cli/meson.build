cli_include = include_directories('.')

cli_sources += files('comparison.c', 'job.c', 'main.c')
subdir('commands')
subdir('options')
subdir('output')
