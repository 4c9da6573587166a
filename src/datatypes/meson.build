lib_sources += files('access.c', 'btf_types.c', 'dwarf_index.c', 'dwarf_writer.c', 'function.c',
                     'graph.c', 'image.c', 'kernel_data.c', 'landing.c', 'layout.c', 'locals.c', 'location.c',
                     'objects.c', 'place.c', 'spelling.c', 'spot.c', 'type_path.c', 'typeflow.c',
                     'typeflow_step.c', 'types.c', 'value.c')
