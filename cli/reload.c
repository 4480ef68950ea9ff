/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cli.h"

int verb_reload(struct cli *cli)
{
	struct p2p_error err;
	int r = daemon_call(cli, "Reload", &err);

	if (r == -ESRCH && daemon_fetch_report(cli, &err) == 0)
		return complain(EXIT_UNKNOWN,
				"p2pd is running, but not on the bus; use 'systemctl reload p2pd'");
	r = r ?: daemon_fetch_report(cli, &err);
	if (r < 0)
		return complain_of_call(&err);
	if (cli->json)
		return print_json(cli->report);
	print_state(cli->report);
	return EXIT_OK;
}
