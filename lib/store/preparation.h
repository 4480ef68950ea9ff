/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The records of p2pd-prepare that outlast it. */

#include "model/preparation.h"
#include "store/file.h"

#define P2P_PREPARE_UNIT "p2pd-prepare.service"

/* Not below /var, which may be a disk that shows up only after the GPUs' drivers have loaded. */
#define P2P_PREPARED_BOOT_PATH "/etc/p2pd/prepared-boot.json"

/* Whether this unit of p2pd's starts with each boot. */
bool p2p_unit_is_enabled(const struct p2p_root *root, const char *unit);

/* With no record from this boot, the state says whether the next boot will make one. */
struct p2p_preparation p2p_preparation_load(const struct p2p_root *root, struct p2p_arena *arena);

/* NULL removes the record. */
int p2p_preparation_save(const struct p2p_root *root, const struct p2p_preparation *run,
			 struct p2p_error *err);

/*
 * The ID of a boot that p2pd-prepare has changed and that has not finished; or NULL. A damaged
 * record gives "".
 */
const char *p2p_prepared_boot_load(const struct p2p_root *root, struct p2p_arena *arena);

/* NULL removes the record. */
int p2p_prepared_boot_save(const struct p2p_root *root, const char *boot_id, struct p2p_error *err);
