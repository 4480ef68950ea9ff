/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/* What the kernel's messages say about devices, as far as they have been read. */
struct p2p_kernel_log {
	struct p2p_log_entry {
		struct p2p_logged logged;
		p2p_address refused_peers[32];
		size_t refusals;
		uint32_t iommu_faults;
		uint32_t
			stream_faults; /* logged by an SMMU, whose stream IDs lack the PCI domain */
	} entries[128];
	size_t count;
	struct p2p_id_range without_atomics; /* a GPU that KFD skipped; it logs no address */
	struct p2p_label probed; /* the address in the first line of a message that has several */
	bool has_iommu_faults;
	bool has_smmu;       /* so this is an Arm machine */
	uint64_t read_until; /* the time of the newest journal entry read; 0 if there was none */
};

/* Messages may come in any order. */
void p2p_kernel_log_add(struct p2p_kernel_log *log, const char *message);

/* Adds what this boot's journal has gained since the last call. */
void p2p_kernel_log_read_journal(struct p2p_kernel_log *log, const struct p2p_root *root,
				 const char *boot_id);

void p2p_kernel_log_assign(const struct p2p_kernel_log *log, struct p2p_facts *facts);
