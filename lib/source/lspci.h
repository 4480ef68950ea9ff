/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/error.h"
#include "base/text.h"
#include "pci/hardware.h"

/* lspci's output in any of its forms, alone or within an NVIDIA bug report. It changes `text`. */
int p2p_lspci_parse(struct p2p_buffer *text, const struct p2p_hardware *hw,
		    struct p2p_snapshot *snap, struct p2p_error *err);

/* The rest is shared by the files that parse it. */

/* What is known about one function beyond its p2p_device, while the file is being read. */
struct p2p_lspci_function {
	struct p2p_device *dev;
	enum {
		P2P_IN_HEADER,
		P2P_IN_EXPRESS,
		P2P_IN_ACS,
		P2P_IN_REBAR,
		P2P_IN_SRIOV,
		P2P_IN_AER,
		P2P_IN_OTHER,
	} section;
	bool verbose;  /* the text would have listed a BAR that has an address */
	bool promised; /* its status says that capabilities follow, and none has yet */
	bool listed;   /* capabilities were listed, or there are none */
	bool extended; /* extended capabilities were listed or dumped */
	bool acs_named, rebar_named; /* the capability is there, whether or not its values are */
	bool closed;                 /* something followed its text, so that is not cut off */
	bool acs_from_hex, iommu_group, vfs_enabled;
	unsigned next_bar; /* for -v, which does not number them */
};

/* Whether the line opens a function's block: "03:00.0 VGA compatible controller: ...". */
bool p2p_lspci_is_heading(const char *line, p2p_address *ret_address, const char **ret_rest);
void p2p_lspci_parse_heading(struct p2p_arena *arena, struct p2p_device *dev, const char *rest);
void p2p_lspci_parse_detail(struct p2p_arena *arena, struct p2p_lspci_function *function,
			    const char *line);
