/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "model/hardware.h"

/* Extends the table to hold this GPU. NULL if the number is too high, or out of memory. */
struct p2p_table_gpu *p2p_table_reach(struct p2p_arena *arena, struct p2p_gpu_table *table,
				      size_t number);

/* For text that lists no devices: adds a function for each of the tables' GPUs. */
void p2p_tables_add_gpus(struct p2p_facts *facts);

/*
 * Matches the tables' GPUs to the sorted functions, and gives those their NVLinks and xGMI. Fails
 * if those functions cannot have produced a table.
 */
int p2p_tables_assign(struct p2p_facts *facts, const struct p2p_hardware *hw,
		      struct p2p_error *err);
