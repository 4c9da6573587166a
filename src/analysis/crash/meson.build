lib_sources += files('api.c', 'describe.c', 'last_steps.c', 'notice_api.c', 'roles.c', 'sites.c',
                     'threads.c', 'trail.c', 'verdict.c', 'watch.c')
