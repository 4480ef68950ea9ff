/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The errors that the kernel counts or logs while a transfer runs. */

#include "trial/trial.h"

struct p2p_counted_hop {
	const char *address;
	uint64_t correctable, uncorrectable;
};

struct p2p_error_watch {
	uint64_t began; /* on the journal's clock */
	LIST(struct p2p_counted_hop) hops;
};

struct p2p_error_watch p2p_error_watch_start(const struct p2p_test_run *run,
					     struct p2p_arena *arena,
					     const struct p2p_trial *trial);

/* Lists the errors, or gives NULL. It reads the journal, which is slow, only after a failure. */
const char *p2p_error_watch_finish(const struct p2p_test_run *run,
				   const struct p2p_error_watch *watch,
				   const struct p2p_trial *trial);
