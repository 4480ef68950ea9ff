/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The machines that `p2pctl diff` is given, sorted into kinds of hardware. */

#include "compare/compare.h"
#include "diagnose.h"
#include "engine.h"

/* Machines that are compared with each other. */
struct p2p_group {
	struct p2p_kind kind;
	LIST(struct p2p_traits) machines;
	struct p2p_strings files; /* one for each machine; NULL for the live one */
	struct p2p_differences differences;
};

struct p2p_fleet {
	struct p2p_arena *arena;
	bool by_kind; /* else all are one group, whatever their hardware */
	LIST(struct p2p_group) groups;
	struct p2p_strings warnings;
};

void p2p_fleet_add(struct p2p_fleet *fleet, const char *file,
		   const struct p2p_diagnosis *diagnosis);

/*
 * Judges the file by the engine's policy. Only its traits are kept, so that a fleet fits in memory.
 * An incomplete file is an error, but the devices in it are still added.
 */
int p2p_fleet_add_file(struct p2p_fleet *fleet, struct p2p_engine *engine, const char *path,
		       struct p2p_error *err);

/* Fills each group's differences, and says whether there are any. */
bool p2p_fleet_compare(struct p2p_fleet *fleet);

/* NULL if out of memory. */
json_object *p2p_fleet_to_json(const struct p2p_fleet *fleet);
