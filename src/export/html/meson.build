lib_sources += files('calls.c', 'changes.c', 'flat.c', 'irqs.c', 'layouts.c', 'listings.c',
                     'page.c', 'scopes.c', 'stacks.c', 'tables.c')
