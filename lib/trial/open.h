/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Finds a copy of a library that can drive the GPUs, and learns which of them can be used. */

#include "model/library.h"
#include "trial/session.h"

enum p2p_use {
	P2P_USE_RUNTIME,
	P2P_USE_COLLECTIVE,
};

struct p2p_library {
	enum p2p_use use;
	unsigned vendor;
	size_t candidate;          /* as the helper counts them */
	struct p2p_reply loaded;   /* the reply that has its path, version and the like */
	struct p2p_reply *replies; /* for each GPU that was asked for */
	struct p2p_gpus gpus;      /* those that it has opened */
	bool is_unfit;             /* another copy might open more */
};

/* The GPUs are of one maker, and there is at least one. Unless forced, one in use is left alone. */
struct p2p_library p2p_library_open(struct p2p_test_run *run, enum p2p_use use,
				    struct p2p_gpus gpus, bool force);

/* Ends all workers. New ones will load that copy, with these settings added. */
void p2p_library_restart(struct p2p_test_run *run, const struct p2p_library *library,
			 struct p2p_strings environment);
