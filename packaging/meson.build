doc_folder = get_option('datadir') / 'doc/sightline'
install_data('../README.md', '../LICENSE', install_dir: doc_folder, install_tag: 'doc')
install_subdir('../docs', install_dir: doc_folder, install_tag: 'doc')
install_subdir('../examples', install_dir: doc_folder, install_tag: 'doc',
               exclude_files: 'meson.build')

# The command's help comes from its tables of flags, and all of these come from its help.
if not meson.can_run_host_binaries()
  warning('the cross file has no exe_wrapper, so there will be no man pages and no completion')
  subdir_done()
endif
help = custom_target(output: 'help.txt', command: [sightline, 'help', '--all'], capture: true)
from_help = [find_program('python3', native: true), '-B', files('from_help.py')]
help_reader = files('help_text.py')

custom_target(input: [help, 'manual.txt'], output: 'man1', depend_files: help_reader,
              command: [from_help, 'man', '@OUTPUT@', '@INPUT@', meson.project_version(),
                        get_option('prefix') / doc_folder],
              install: true, install_dir: get_option('mandir'), install_tag: 'man')

foreach shell, place : {'bash': ['bash-completion/completions', 'sightline'],
                        'zsh': ['zsh/site-functions', '_sightline']}
  custom_target(input: [help, 'completion.' + shell], output: place[1], depend_files: help_reader,
                command: [from_help, shell, '@OUTPUT@', '@INPUT@'],
                install: true, install_dir: get_option('datadir') / place[0], install_tag: 'runtime')
endforeach
