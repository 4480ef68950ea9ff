/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "client.h"
#include "text/print.h"
#include "verbs.h"

int verb_status(struct cli *cli)
{
	struct p2p_error err;

	if (daemon_fetch_report(cli, &err) < 0)
		return complain(EXIT_UNKNOWN, "%s; 'sudo p2pctl check' looks without it", err.text);
	return print_report(cli);
}
