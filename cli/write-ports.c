/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "write-ports.h"
#include "client.h"
#include "look.h"

#define LOCK_ATTEMPTS 30
#define LOCK_PAUSE (100 * MSEC)

/* In place of an exit status, from the functions that write. */
#define LOCK_IS_HELD (-1)

static int write_without_daemon(struct cli *cli, enum p2p_intent intent)
{
	struct p2p_engine *engine = cli->engine;
	struct p2p_facts *facts = NULL;
	struct p2p_error err, refusal;

	int status = load_configuration(cli);
	if (status)
		return status;

	bool is_refused = p2p_intent_check(&engine->config, intent, &refusal) < 0;
	if (is_refused && !cli->operands.count)
		return complain(EXIT_FAIL, "%s", refusal.text);

	/* The lock comes before the state is read, so that no other writer comes between. */
	int r = p2p_store_lock(&engine->store, &err);
	if (r == -EBUSY)
		return LOCK_IS_HELD;
	if (r == -EACCES)
		return complain(EXIT_USAGE, "%s; try sudo", err.text);
	p2p_store_load(&engine->store, &engine->state);

	r = p2p_engine_read(engine, &facts, &err);
	if (r == 0)
		r = p2p_reconcile_once(engine, facts, (struct p2p_request){ intent, cli->operands },
				       p2p_now(), &cli->pass, &err);
	if (r < 0)
		return complain(r == -ENODEV ? EXIT_USAGE : EXIT_UNKNOWN, "%s", err.text);
	cli->report = cli->pass->diagnosis.report;
	return is_refused ? complain(EXIT_FAIL, "%s", refusal.text) : EXIT_OK;
}

static int try_to_write_ports(struct cli *cli, enum p2p_intent intent)
{
	static const char *const methods[] = {
		[P2P_INTENT_MAINTAIN] = "Refresh",
		[P2P_INTENT_APPLY] = "Apply",
		[P2P_INTENT_RESTORE] = "Restore",
		[P2P_INTENT_PRUNE] = "Prune",
	};
	struct p2p_error err;

	int r = daemon_call(cli, methods[intent], cli->operands, &err);
	if (r == -ESRCH)
		return write_without_daemon(cli, intent);
	if (r < 0)
		return complain_of_call(&err);

	/* On the system bus the report takes a second call, and another client may come first. */
	if (intent == P2P_INTENT_RESTORE && cli->report.mode == P2P_MODE_ENFORCE &&
	    !cli->operands.count)
		return complain(
			EXIT_FAIL,
			"another client has ended the pause already, so the ports may be open again");
	return EXIT_OK;
}

/* The holder of the lock may be a daemon that is just starting, or the hook of another guest. */
int write_ports(struct cli *cli, enum p2p_intent intent)
{
	for (int attempt = 0; attempt < LOCK_ATTEMPTS; attempt++) {
		int status = try_to_write_ports(cli, intent);

		if (status != LOCK_IS_HELD)
			return status;
		usleep(LOCK_PAUSE);
	}
	return complain(
		EXIT_UNKNOWN,
		"%s" P2P_RUN
		"/lock is held by another p2pd or p2pctl, which cannot be reached; nothing was written",
		cli->engine->root.path);
}
