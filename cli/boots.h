/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The captures that are kept of earlier boots. */

#include "cli.h"
#include "compare/compare.h"

struct boot_comparison {
	const char *path;  /* of the earlier boot's capture; NULL if there is none */
	const char *since; /* "Since the boot of 3 March" */
	struct p2p_differences changes;
	bool is_last, is_worse;
};

/*
 * Compares the machine that `cli` has diagnosed with the last boot. If it is no worse than that,
 * but is worse than the last healthy one, the result is of that comparison.
 */
struct boot_comparison boots_compare(struct cli *cli);

/* Keeps that machine's capture as this boot's, and tells the daemon if this boot is worse. */
int boots_keep(struct cli *cli);
