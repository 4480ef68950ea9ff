/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Calls to the daemon. They return a negative errno: ESRCH if there is no daemon to ask. */

#include "cli.h"

/* Calls a method such as Apply, and sets `cli->report`, which says whether the ports obeyed. */
int daemon_call(struct cli *cli, const char *method, struct p2p_strings devices,
		struct p2p_error *err);

/* Sets `cli->report`. */
int daemon_fetch_report(struct cli *cli, struct p2p_error *err);

/* Says why one of those failed, and returns the exit status for that. */
int complain_of_call(const struct p2p_error *err);

/* Has the daemon look again now. If it cannot be asked, it does so within RecheckInterval. */
void daemon_refresh(const struct cli *cli);
