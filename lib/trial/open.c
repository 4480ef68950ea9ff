/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "trial/open.h"

/* The helper may be in a container, and so is not trusted to name a sane number. */
#define MOST_CANDIDATES 32

void p2p_library_restart(struct p2p_test_run *run, const struct p2p_library *library,
			 struct p2p_strings environment)
{
	struct p2p_strings setup = {};

	EACH(assignment, environment)
		P2P_APPEND(run->arena, setup, p2p_format(run->arena, "setenv %s", *assignment));
	P2P_APPEND(run->arena, setup,
		   p2p_format(run->arena, "use %s %04x %zu",
			      library->use == P2P_USE_RUNTIME ? "runtime" : "collective",
			      library->vendor, library->candidate));
	p2p_helper_reset(run->helper, setup);
}

static struct p2p_library try_candidate(struct p2p_test_run *run, struct p2p_library library,
					struct p2p_gpus gpus, bool force)
{
	library.replies = p2p_alloc(run->arena, gpus.count, sizeof(*library.replies));
	p2p_library_restart(run, &library, (struct p2p_strings){});
	library.loaded = p2p_run_command(run, 0, "ping");

	for (size_t i = 0; library.replies && i < gpus.count; i++) {
		struct p2p_reply reply = library.loaded;

		if (reply.result == P2P_RESULT_OK && !force && library.vendor == P2P_VENDOR_NVIDIA)
			reply = p2p_run_command(run, 0, "idle %s", gpus.items[i]->address);
		if (reply.result == P2P_RESULT_OK)
			reply = p2p_run_command(run, 0, "open %s", gpus.items[i]->address);
		if (reply.result == P2P_RESULT_OK)
			P2P_APPEND(run->arena, library.gpus, gpus.items[i]);
		library.is_unfit |= p2p_reply_text(&reply, "unfit") != NULL;
		library.replies[i] = reply;
	}
	return library;
}

struct p2p_library p2p_library_open(struct p2p_test_run *run, enum p2p_use use,
				    struct p2p_gpus gpus, bool force)
{
	struct p2p_library next = { use, p2p_peer_vendor(gpus.items[0]) };
	struct p2p_library best = try_candidate(run, next, gpus, force);
	uint64_t count = MIN(p2p_reply_number(&best.loaded, "candidates"), MOST_CANDIDATES);

	for (next.candidate = 1; next.candidate < count && best.is_unfit && !run->stopped;
	     next.candidate++) {
		const struct p2p_library tried = try_candidate(run, next, gpus, force);

		/* A copy that exists has a better reason to give than one that does not. */
		if (tried.gpus.count > best.gpus.count || !tried.is_unfit ||
		    best.loaded.result != P2P_RESULT_OK)
			best = tried;
	}
	if (best.candidate + 1 != next.candidate)
		p2p_library_restart(run, &best, (struct p2p_strings){});
	return best;
}
