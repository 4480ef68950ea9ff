/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The captures that are kept of earlier boots, and how this boot compares with them. */

#include "compare/causes.h"
#include "diagnose.h"
#include "engine.h"

struct p2p_boots {
	struct p2p_arena *arena;
	struct p2p_engine *engine;
	const struct p2p_diagnosis *now; /* of the live machine */
	struct p2p_strings warnings;     /* about kept files that cannot be used */
};

struct p2p_boot_comparison {
	const char *path;  /* of the earlier boot's capture; NULL if there is none */
	const char *since; /* "Since the boot of 3 March" */
	struct p2p_differences changes;
	bool is_last, is_worse;
};

/*
 * Compares this boot with the last. If it is no worse than that one, but is worse than the last
 * healthy one, the result is of the comparison with the healthy one.
 */
struct p2p_boot_comparison p2p_boots_compare(struct p2p_boots *boots);

/* The summary is NULL if this boot is no worse. */
struct p2p_regression p2p_boots_find_regression(struct p2p_boots *boots);

/* Keeps this boot's capture. `report` decides whether the boot counts as healthy. */
int p2p_boots_keep(struct p2p_boots *boots, const struct p2p_report *report, struct p2p_error *err);
