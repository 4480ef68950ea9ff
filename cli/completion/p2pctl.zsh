#compdef p2pctl
# SPDX-License-Identifier: GPL-2.0-or-later

local curcontext=$curcontext program=$words[1] state state_descr line name
local -A opt_args
local -a specs peers

local -A spec=(
	json '--json[print JSON]'
	strict '--strict[exit 1 on a warning too]'
	verbose '--verbose[add the notes and the tables]'
	from '--from=[read a capture, lspci output, a bug report or the log of a job]:file:_files'
	policy '*--policy=[use this in place of the drop-ins]:policy:_files -g "*.y(a|)ml(-.)"'
	dry-run '--dry-run[show the writes, and make none]'
	dot '--dot[print for Graphviz]'
	timeout '--timeout=[give up after this long]:time:(30s 90s 5min infinity)'
	method '--method=[how to move the data]:method:(all copy kernel collective)'
	size '--size=[move this much at a time]:size:(16M 128M 1G)'
	library '--library=[use this NCCL or RCCL]:library:_files'
	image '--image=[run inside this podman or docker image]:image: '
	force '--force[also test GPUs in use, unsafe pairs, and after a hang]'
	count '--count=[choose the best so many GPUs]:count: '
	format '--format=[print for this]:format:(sh docker systemd)'
	yes '--yes[do not ask]'
	prepare '--prepare[cure small BARs and the IOMMU early in each boot]'
	undo '--undo[take every fix back]'
	keep '--keep[keep the capture for diff]'
	root '--root=[use sys, proc, etc and run below a folder]:folder:_files -/'
	help '(- *)--help[show the help]'
	version '(- *)--version[show the version]'
)
local -A takes=(
	status 'json strict verbose'
	check 'json strict verbose from policy'
	topo 'json strict verbose from policy dot'
	explain 'json strict verbose from policy'
	test 'json strict verbose method size timeout force library image'
	env 'json count format from'
	fix 'json dry-run yes prepare undo verbose'
	cmdline 'json strict from policy'
	capture 'json keep'
	diff 'json policy'
	apply 'json strict from policy dry-run'
	restore 'json dry-run'
	isolate 'json'
	reload 'json'
	validate 'json'
	wait 'json strict timeout'
)
local -a verbs=(
	'status:show the report of the daemon'
	'check:look at the machine now, and write nothing'
	'topo:draw the tree and the pair matrix'
	'explain:walk the route of one pair'
	'test:move data between the GPUs, check it and time it'
	'env:choose GPUs, and print what to start a job with'
	'fix:show a plan for what it can cure, ask, and carry it out'
	'cmdline:say which kernel parameters to change'
	'capture:save the machine as JSON'
	'diff:say what has changed, or which machines are odd'
	'apply:enforce the policy now, and end a pause'
	'restore:put the originals back, and pause'
	'isolate:shut every switch on which a guest has a device'
	'reload:have the daemon read its policy and settings again'
	'validate:check policy files, and show the merged result'
	'wait:block until the state is ok or warn'
)

for name in ${=takes[check]} root help version; do
	specs+=$spec[$name]
done
_arguments -C $specs '(-): :->verb' '(-)*:: :->rest' && return

if [[ $state == verb ]]; then
	_describe verb verbs
	return
fi
[[ $state == rest ]] || return 1

specs=()
for name in ${=takes[$words[1]]} root help version; do
	specs+=$spec[$name]
done
case $words[1] in
explain | test | env | apply | restore)
	peers=($(_call_program peers $program status --json 2>/dev/null |
		sed -n 's/^ *"label": "\([a-z0-9]*\)".*/\1/p'))
	specs+="*:peer:(${peers:-gpu0 gpu1})"
	;;
diff) specs+='*:file:_files' ;;
validate) specs+='*:file:_files -g "*.(yaml|yml|conf)(-.)"' ;;
esac
_arguments $specs
