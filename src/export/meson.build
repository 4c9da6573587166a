lib_sources += files('export.c')

# One line for each format.
lib_sources += files('folded.c')
