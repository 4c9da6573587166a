lib_sources += files('btf.c', 'child.c', 'folder.c', 'guard.c', 'kallsyms.c', 'maps_line.c',
                     'module_name.c', 'output.c', 'proc_maps.c',
                     'running_btf.c', 'sysfs.c', 'tracefs.c')
