/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/hardware.h"

/* The names of devices. Each is looked up once, and kept. */
struct p2p_names {
	struct p2p_arena arena;
	struct sd_hwdb *hwdb;
	LIST(struct p2p_name) known;
};

void p2p_names_done(struct p2p_names *names);

/* The function's name, which lasts as long as `names`, `hw` and `fn` all do; or NULL. */
const char *p2p_names_lookup(struct p2p_names *names, const struct p2p_hardware *hw,
			     const struct p2p_function *fn);

/* Unmaps the database after a run of lookups. The names found stay. */
void p2p_names_close_database(struct p2p_names *names);
