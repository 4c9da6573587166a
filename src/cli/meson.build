cli_include = include_directories('.')

cli_sources += files('job.c', 'main.c')
subdir('commands')
subdir('options')
subdir('output')
subdir('tui')
