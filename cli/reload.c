/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "client.h"
#include "text/print.h"
#include "verbs.h"

int verb_reload(struct cli *cli)
{
	struct p2p_error err;
	int r = daemon_call(cli, "Reload", (struct p2p_strings){}, &err);

	if (r == -ESRCH && daemon_fetch_report(cli, &err) == 0)
		return complain(
			EXIT_UNKNOWN,
			"p2pd is running, but cannot be reached; use 'systemctl reload p2pd'");

	if (r < 0)
		return complain_of_call(&err);
	return print_state_only(cli);
}
