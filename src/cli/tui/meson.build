if ncurses.found()
  cli_sources += files('annotation.c', 'call_pages.c', 'draw.c', 'keys.c', 'lists.c', 'page.c',
                       'pass.c', 'profile.c', 'screens.c', 'terminal.c', 'texts.c', 'tui.c')
else
  cli_sources += files('absent.c')
endif
