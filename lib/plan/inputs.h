/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <time.h>

#include "config/config.h"
#include "plan/ledger.h"
#include "plan/memory.h"
#include "plan/pause.h"

enum p2p_mode {
	P2P_MODE_ENFORCE,
	P2P_MODE_AUDIT,
	P2P_MODE_PAUSED,
};

/* All that a decision may depend on. For a file, the ledger and the memory are empty. */
struct p2p_inputs {
	const struct p2p_snapshot *snap;
	const struct p2p_data *data;
	const struct p2p_config *config;
	const struct p2p_ledger *ledger;
	const struct p2p_memory *memory;
	struct p2p_pause pause;  /* the ports to restore, whatever the settings say */
	enum p2p_intent intent;  /* of this pass */
	bool opens_nothing;      /* no port is enforced */
	struct p2p_strings only; /* if there are any, no port but these is enforced */
	const char *store_error; /* why the state cannot be saved, or NULL */
	uint64_t now;            /* as p2p_now() gives it */
	time_t date;
};

static inline enum p2p_mode p2p_inputs_mode(const struct p2p_inputs *inputs)
{
	if (inputs->config->settings.audit)
		return P2P_MODE_AUDIT;
	return inputs->pause.all ? P2P_MODE_PAUSED : P2P_MODE_ENFORCE;
}
