/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <syslog.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "base/journal.h"
#include "journal.h"

/* It has an entry in p2pd.catalog. */
#define MESSAGE_ID "4f0d6c1be2a7493c9a58d3e07b61c2f5"

/* `device` is NULL for the whole run. */
static void send_entry(struct p2p_arena *arena, int priority, const char *device, const char *text)
{
	const char *message = device ? p2p_format(arena, "%s: %s", device, text) : text;

	/* The list of fields ends at the first NULL. */
	if (!p2p_stderr_is_journal() ||
	    sd_journal_send("MESSAGE=%s", message, "PRIORITY=%d", priority,
			    "MESSAGE_ID=" MESSAGE_ID, "P2PD_EVENT=prepare",
			    "SYSLOG_IDENTIFIER=p2pd-prepare", device ? "P2PD_DEVICE=%s" : NULL,
			    device, NULL) < 0)
		fprintf(stderr, "%s\n", message);
}

void journal_report(const struct p2p_preparation *run)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};

	EACH(outcome, run->outcomes)
		send_entry(&arena, outcome->done ? LOG_NOTICE : LOG_WARNING, outcome->device,
			   p2p_prepare_outcome_describe(&arena, outcome));
	send_entry(&arena, run->state == P2P_PREPARE_FINISHED ? LOG_INFO : LOG_WARNING, NULL,
		   p2p_preparation_describe(&arena, run));
}
