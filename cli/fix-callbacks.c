/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <signal.h>
#include <stdio.h>

#include "client.h"
#include "fix-callbacks.h"
#include "program.h"
#include "text/print.h"
#include "write-ports.h"

static int run_tool(void *userdata, const struct p2p_command *command, struct p2p_error *err)
{
	return program_run(userdata, command, err);
}

static int reload_daemon(struct cli *cli, struct p2p_error *err)
{
	int r = daemon_call(cli, "Reload", (struct p2p_strings){}, err);

	return r == -ESRCH ? 0 : r;
}

static int shut_ports(struct cli *cli, enum p2p_intent intent, struct p2p_error *err)
{
	/* Where no state has been saved, p2pd has opened nothing in this boot. */
	if (!p2p_store_has_state(&cli->engine->root))
		return 0;
	if (write_ports(cli, intent) != EXIT_OK)
		return p2p_fail(err, -EIO, "the ports that the fix opened cannot be shut");
	print_port_changes(cli);

	const struct p2p_report_finding *obstacle =
		p2p_request_obstacle(&cli->report, cli->report.findings, intent);
	if (obstacle)
		return p2p_fail(err, -EIO, "%s: %s", obstacle->device ?: "a port may still be open",
				obstacle->summary);

	/* Else the pause would outlast a later fix, and the guests' hook would open ports again. */
	if (intent == P2P_INTENT_RESTORE)
		p2p_store_forget(&cli->engine->store);
	return 0;
}

static int update_ports(void *userdata, enum p2p_ports_request request, struct p2p_error *err)
{
	if (request == P2P_PORTS_RELOAD)
		return reload_daemon(userdata, err);
	return shut_ports(userdata,
			  request == P2P_PORTS_PRUNE ? P2P_INTENT_PRUNE : P2P_INTENT_RESTORE, err);
}

static void file_written(void *userdata, const struct p2p_file_change *file)
{
	struct cli *cli = userdata;

	printf("%s %s%s\n", file->after ? "Wrote" : "Deleted", cli->engine->root.path,
	       p2p_import(&cli->arena, file->path));
}

static void record_saved(void *userdata)
{
	daemon_refresh(userdata);
}

struct p2p_fix_callbacks fix_callbacks_begin(struct cli *cli)
{
	sigset_t signals;

	/* Stopping halfway is worse than any wait. */
	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGPIPE);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	/* A plain su leaves the tools' folders out. */
	setenv("PATH",
	       p2p_format(&cli->arena, "%s:/usr/sbin:/sbin", getenv("PATH") ?: "/usr/bin:/bin"),
	       true);
	return (struct p2p_fix_callbacks){ cli, run_tool, update_ports, file_written,
					   record_saved };
}
