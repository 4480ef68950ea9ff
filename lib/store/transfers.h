/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The results of `p2pctl test` in this boot. Each direction has a file, so writers need no lock. */

#include "base/root.h"
#include "model/facts.h"

#define P2P_TRANSFERS_PATH "/run/p2pd/tests"

/* A file that is damaged, of another boot or of a later version is no result. */
void p2p_transfers_read(const struct p2p_root *root, struct p2p_facts *facts);

int p2p_transfer_save(const struct p2p_root *root, const struct p2p_transfer *transfer,
		      struct p2p_error *err);
void p2p_transfer_forget(const struct p2p_root *root, const struct p2p_transfer *transfer);
