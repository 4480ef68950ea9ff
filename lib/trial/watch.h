/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* What befalls the links during a test: errors, replays, and a loss of speed or width. */

#include "trial/session.h"

struct p2p_watched_hop {
	const struct p2p_report_hop *hop;
	bool is_loaded;                      /* the data crosses the link above it */
	uint64_t correctable, uncorrectable; /* at the start */
	uint64_t replays;                    /* since then */
	unsigned speed, width;               /* when it was last under load; or 0 */
};

struct p2p_watch {
	const struct p2p_test_run *run;
	uint64_t began; /* on the journal's clock */
	LIST(struct p2p_watched_hop) hops;
};

/* Watches from each GPU up to the CPU. NULL among them stands for the host. */
struct p2p_watch p2p_watch_start(const struct p2p_test_run *run, struct p2p_gpus gpus);

/*
 * Call it at once: a GPU slows its link down when it is idle. For that reason, speeds are read only
 * if the data is known to have crossed PCIe.
 */
void p2p_watch_take(struct p2p_watch *watch, const struct p2p_reply *reply, bool is_over_pcie);

/* Lists what was seen, or gives NULL. It reads the journal, which is slow, only after a failure. */
const char *p2p_watch_describe(const struct p2p_watch *watch, enum p2p_result result);
