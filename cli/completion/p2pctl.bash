# shellcheck shell=bash
# SPDX-License-Identifier: GPL-2.0-or-later

# _p2pctl_files -f|-d PREFIX
_p2pctl_files() {
	compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "$1" -- "$2")
}

_p2pctl() {
	local current=${COMP_WORDS[COMP_CWORD]} verb='' awaiting='' root=() words word i
	local -A takes=(
		[status]='--json --strict --verbose'
		[check]='--json --strict --verbose --from --policy'
		[topo]='--json --strict --verbose --from --policy --dot'
		[explain]='--json --strict --verbose --from --policy'
		[test]='--json --strict --verbose --method --size --timeout --force --library --image'
		[env]='--json --count --format --from'
		[fix]='--json --dry-run --yes --prepare --undo --verbose'
		[cmdline]='--json --strict --from --policy'
		[capture]='--json --keep'
		[diff]='--json --policy'
		[apply]='--json --strict --from --policy --dry-run'
		[restore]='--json --dry-run'
		[isolate]='--json'
		[reload]='--json'
		[validate]='--json'
		[wait]='--json --strict --timeout'
	)

	# Readline splits --from=FILE into three words.
	[[ $current == = ]] && current=
	for ((i = 1; i < COMP_CWORD; i++)); do
		word=${COMP_WORDS[i]}
		if [[ $word == = ]]; then
			continue
		elif [[ $awaiting ]]; then
			[[ $awaiting == --root ]] && root=(--root "$word")
			awaiting=
		elif [[ $word =~ ^--(from|policy|root|timeout|method|size|library|image|count|format)$ ]]; then
			awaiting=$word
		elif [[ $word != -* ]]; then
			verb=${verb:-$word}
		fi
	done

	case $awaiting,$verb,$current in
	--root,*) _p2pctl_files -d "$current"; return ;;
	--timeout,*) words='30s 90s 5min infinity' ;;
	--method,*) words='all copy kernel collective' ;;
	--format,*) words='sh docker systemd' ;;
	--image,* | --count,*) words= ;;
	--size,*) words='16M 128M 1G' ;;
	,*,-*) words="${takes[${verb:-check}]-} --root --help --version" ;;
	--* | ,validate,* | ,diff,*) _p2pctl_files -f "$current"; return ;;
	,,*) words=${!takes[*]} ;;
	,explain,* | ,test,* | ,env,* | ,apply,* | ,restore,*)
		words=$("$1" "${root[@]}" status --json 2>/dev/null |
			sed -n 's/^ *"label": "\([a-z0-9]*\)".*/\1/p')
		words=${words:-gpu0 gpu1}
		;;
	*) words= ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -F _p2pctl p2pctl
