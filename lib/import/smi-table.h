/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* Extends the table to hold this GPU. NULL if the number is too high, or out of memory. */
struct p2p_table_gpu *p2p_table_reach(struct p2p_arena *arena, struct p2p_gpu_table *table,
				      size_t number);

/* Matches the tables' numbers to the sorted functions, and gives those their NVLinks and xGMI. */
void p2p_tables_assign(struct p2p_facts *facts);
