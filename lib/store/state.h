/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/json.h"
#include "plan/ledger.h"
#include "plan/memory.h"

/* What outlives a process within one boot, and its form in state.json. */
struct p2p_state {
	const char *boot_id;
	struct p2p_ledger ledger;
	struct p2p_memory memory;
};

/* Empties the state, and keeps its boot ID. */
void p2p_state_done(struct p2p_state *state);

/* NULL if out of memory. */
json_object *p2p_state_to_json(const struct p2p_state *state);

/* Fills an empty state. A file from another boot leaves it empty. */
int p2p_state_parse(struct p2p_state *state, const char *text, struct p2p_error *err);
