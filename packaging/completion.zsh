#compdef sightline
# Completion of sightline for zsh. The tables are made from the command's help.

# Sets the caller's variables for the command $1.
_sightline_tables() {
	@TABLES@
}

_sightline_formats() {
	local -a formats=(${(f)"$(${~program} export 2>&1 | sed -n 's/.*  --to \([^ ]*\) */\1:/p')"})
	_describe format formats
}

_sightline_program() {
	_alternative 'commands:program:_command_names -e' 'files:program:_files -g "*(-*)"'
}

_sightline() {
	local -a subcommands specs
	local program=$words[1]

	_sightline_tables "$words[2]"
	if ((CURRENT == 2)); then
		subcommands+=("help:list a command's options")
		_describe command subcommands
	elif [[ $words[2] == help ]]; then
		((CURRENT == 3)) && _describe command subcommands
	elif (($#specs)); then
		shift words
		((CURRENT--))
		_arguments -s -S : $specs
	fi
}

_sightline "$@"
