lib_sources += files('archive.c', 'export.c')

# One line for each format.
lib_sources += files('folded.c')
