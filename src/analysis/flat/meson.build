lib_sources += files('annotate.c', 'annotate_api.c', 'binary_profiles.c', 'report_api.c',
                     'sampled_branches.c',
                     'unnamed.c')
