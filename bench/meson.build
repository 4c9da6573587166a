if have_opencsd
  executable('opencsd_loop', 'opencsd_loop.c', dependencies: sightline_internal)
endif
