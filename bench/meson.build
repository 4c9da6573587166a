executable('touch_bytes', 'touch_bytes.c', dependencies: sightline_internal)
executable('seek_loop', 'seek_loop.c', dependencies: sightline_internal)
if have_opencsd
  executable('opencsd_loop', 'opencsd_loop.c', dependencies: sightline_internal)
endif
