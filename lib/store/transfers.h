/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/*
 * The results of `p2pctl test`, a file each, so that writers need no lock. Faults are kept below
 * /var/lib, since a hang often ends in a reboot. The rest are kept below /run, for this boot.
 */

#include "model/facts.h"
#include "store/record.h"

/* What a capture carries of a result too. */
extern const struct p2p_field p2p_transfer_fields[];

/* A file that is damaged or of a later version is an error below /var/lib, and else no result. */
void p2p_transfers_read(const struct p2p_root *root, struct p2p_facts *facts);

/*
 * Writes it to its `path`, which it is given if it has none. If a fault cannot be written below
 * /var/lib this fails, but first tries to keep it for this boot.
 */
int p2p_transfer_save(const struct p2p_root *root, struct p2p_arena *arena,
		      struct p2p_transfer *transfer, struct p2p_error *err);
int p2p_transfer_forget(const struct p2p_root *root, const struct p2p_transfer *transfer,
			struct p2p_error *err);
