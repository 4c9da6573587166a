# Completion of sightline for bash. The tables are made from the command's help.

# Sets the caller's variables for the command $1.
_sightline_tables() {
	@TABLES@
}

# usage: _sightline_offer KIND [WORD]...
_sightline_offer() {
	local kind=$1 action
	shift
	case $kind in
	word) action=(-W "$*") ;;
	list)
		action=(-W "$*" -P "${current%"${current##*,}"}")
		current=${current##*,}
		;;
	format) action=(-W "$("${words[0]}" export 2>&1 | sed -n 's/.*  --to \([^ ]*\).*/\1/p')") ;;
	file) action=(-f) ;;
	folder) action=(-d) ;;
	program) action=(-c) ;;
	*) return ;;
	esac
	[[ ${action[0]} == -W ]] || compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "${action[@]}" -- "$current")
}

_sightline() {
	local commands flags='' optional='' operands=none current word flag='' ended='' i
	local -A values=()
	local -a words=()

	# bash splits words at = and : too. Join what no space parts.
	local rest=${COMP_LINE:0:COMP_POINT}
	for ((i = 0; i <= COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]-}
		if ((i == 0)) || [[ $rest == [[:space:]]* ]]; then
			words+=('')
			rest=${rest#"${rest%%[![:space:]]*}"}
		fi
		words[-1]+=${rest:0:${#word}}
		rest=${rest:${#word}}
	done
	current=${words[-1]}
	unset 'words[-1]'

	COMPREPLY=()
	_sightline_tables "${words[1]-}"
	if ((${#words[@]} == 1)); then
		_sightline_offer word "$commands help --help --version"
		return
	elif [[ ${words[1]} == help ]]; then
		((${#words[@]} > 2)) || _sightline_offer word "$commands --all"
		return
	fi

	for word in "${words[@]:2}"; do
		if [[ $flag ]]; then
			flag=
		elif [[ $operands == program && ($ended || $word != -*) ]]; then
			operands=file ended=1
		elif [[ $word == -- ]]; then
			ended=1
		elif [[ ! $ended && $word && ${values[$word]-} && " $optional " != *" $word "* ]]; then
			flag=$word
		fi
	done
	if [[ ! $flag && ! $ended && $current == --*=* ]]; then
		flag=${current%%=*} current=${current#*=}
	fi

	if [[ $flag ]]; then
		# shellcheck disable=SC2086 # It is a kind and its words.
		_sightline_offer ${values[$flag]-none}
	elif [[ ! $ended && ($current == -* || $operands == none) ]]; then
		_sightline_offer word "$flags"
	else
		_sightline_offer "$operands"
	fi
}

complete -F _sightline sightline
