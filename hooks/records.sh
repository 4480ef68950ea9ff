# shellcheck shell=bash disable=SC2154
# Both hooks record which devices they paused for a guest: by the time the guest stops, its
# configuration may name others. A copy of a hook from p2pd 1.x may run too, and shares the records.
# The hook sets $root, $guest and $record_name.
records=$root/run/p2pd-hooks
record=$records/$record_name

complain() {
	echo "p2pd hook: guest $guest: $*" >&2
	return 1
}

lock_records() {
	umask 077
	mkdir -p "$records" && exec 9<"$records" && flock 9
}

# Runs in a subshell, so that the lock ends with it.
isolate() (
	lock_records || exit
	p2pctl restore "$@"
	status=$?
	# Status 2 means that nothing was paused. Any other failure may have paused some.
	[ $status = 2 ] || printf '%s\n' "$@" >>"$record" || exit
	exit $status
)

# Ends the pause of the recorded devices, but for those that another guest has too.
release() (
	[ -e "$record" ] && lock_records || exit 0
	mapfile -t recorded < <(sort -u "$record")
	rm -f "$record"
	unused=()
	for device in "${recorded[@]}"; do
		grep -rqxF "$device" "$records" || unused+=("$device")
	done
	[ ${#unused[@]} = 0 ] || p2pctl apply "${unused[@]}" ||
		complain "'p2pctl apply ${unused[*]}' failed; see 'p2pctl status'"
)
