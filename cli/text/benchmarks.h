/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Command lines with which the owner can measure a pair. */

#include "cli.h"

/*
 * A command that measures a transfer between the devices at these addresses, or NULL if their
 * maker has none. `environment` is the pair's.
 */
const char *benchmark_command(struct cli *cli, const char *from, const char *to,
			      const char *environment);

/* The `p2pctl test` for them, or NULL if it has no runtime for them. */
const char *own_test_command(struct cli *cli, const char *from, const char *to);
