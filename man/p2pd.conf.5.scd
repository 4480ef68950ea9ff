p2pd.conf(5) "p2pd"

# NAME

p2pd.conf - settings of the PCIe peer-to-peer daemon

# SYNOPSIS

_/etc/p2pd/p2pd.conf_

# DESCRIPTION

This file says how *p2pd*(8) runs. What it does to which port is in
*p2pd-policy*(5). Without the file, the defaults hold. A link that leads
nowhere is an error. So is a _.conf_ file in _/etc/p2pd/p2pd.conf.d_: there are
no drop-ins, and its settings would be lost.

The file has one section, *[Daemon]*, of _Key_=_value_ lines. A *#* or *;*
starts a comment. Case does not count, and a value may be quoted. An unknown key,
a bad value or text after the section's name is an error, treated like a broken
policy. Of a repeated key the last value counts, but *Mode=enforce* below
*Mode=audit* is an error. *p2pctl validate* tests the file, and *p2pctl reload*
puts it in force.

A _time_ is a number and one of *ms*, *s*, *min* or *h*, from 10ms to 24h. A
bare number is seconds.

# SETTINGS

*Mode*=*enforce*|*audit*
	With *enforce*, the default, ports are set as the policy wants. With
	*audit* the daemon only reports, and *p2pctl apply* is refused. Changing
	to *audit* leaves cleared ports cleared. *p2pctl restore*, *fix --undo*
	and the isolation of guests still write, since they only shut ports.

*PollInterval*=_time_
	How often the managed ports are read. It bounds how long a change that
	raises no event, such as one by firmware, goes unseen. Open ports that lead
	to no peer are read eight at a time. The default is 1s.

*RecheckInterval*=_time_
	The longest time between two full passes, which also read links, BARs and
	error counts. A port that refused a write is tried again this often. The
	default is 60s.

*LogLevel*=*err*|*warning*|*notice*|*info*|*debug*
	The least important messages to log. The default is *info*; *debug* adds a
	line for each pass.

# EXAMPLE

Watch a machine without touching it:

```
[Daemon]
Mode=audit
RecheckInterval=5min
```

# SEE ALSO

*p2pctl*(1), *p2pd-policy*(5), *p2pd*(8)
