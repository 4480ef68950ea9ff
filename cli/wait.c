/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "client.h"
#include "text/print.h"
#include "verbs.h"

#define INTERVAL (200 * MSEC)

int verb_wait(struct cli *cli)
{
	uint64_t began = p2p_now();
	struct p2p_error err;

	for (;;) {
		bool answered = daemon_fetch_report(cli, &err) == 0;
		uint64_t waited = p2p_now() - began;

		if (answered && status_of(cli, cli->report.state) == EXIT_OK)
			break;
		if (waited >= cli->timeout && !answered)
			return complain(EXIT_UNKNOWN, "timed out: %s", err.text);
		if (waited >= cli->timeout) {
			int status = print_report(cli);

			return complain(status, "timed out: %s", cli->report.summary);
		}
		usleep((useconds_t)MIN(INTERVAL, cli->timeout - waited));
	}
	return print_state_only(cli);
}
