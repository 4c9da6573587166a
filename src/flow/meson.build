lib_sources += files('flow.c', 'follow.c', 'shortcuts.c', 'walker.c')
