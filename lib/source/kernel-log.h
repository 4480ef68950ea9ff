/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "pci/snapshot.h"

/* IOMMU faults by device, as far as the kernel's messages have been read. */
struct p2p_faults {
	struct {
		p2p_address address;
		uint32_t count;
	} devices[64];
	size_t count;
	uint64_t read_until; /* the time of the newest journal entry counted */
};

void p2p_faults_add_message(struct p2p_faults *faults, const char *message);
void p2p_faults_assign(const struct p2p_faults *faults, struct p2p_snapshot *snap);

/* Adds what this boot's journal has gained since the last call. */
void p2p_faults_read_journal(struct p2p_faults *faults, const struct p2p_root *root,
			     const char *boot_id);
