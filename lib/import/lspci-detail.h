/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "model/facts.h"

/* What is known about one function beyond its p2p_function, while the file is being read. */
struct p2p_lspci_function {
	struct p2p_function *fn;
	enum {
		P2P_IN_HEADER,
		P2P_IN_EXPRESS,
		P2P_IN_ACS,
		P2P_IN_REBAR,
		P2P_IN_SRIOV,
		P2P_IN_AER,
		P2P_IN_OTHER,
	} section;
	bool listed; /* it has a heading, and not just a place in a tree or a path */
	const char *name_in_tree;
	bool verbose;      /* it is from lspci -v, which lists every assigned BAR */
	bool caps_pending; /* its status says that capabilities follow, and none has yet */
	bool caps_listed;  /* capabilities were listed, or there are none */
	bool extended;     /* extended capabilities were listed or dumped */
	bool acs_named, rebar_named; /* the capability is there, whether or not its values are */
	bool text_complete;          /* another block or a closing line followed its text */
	bool acs_from_hex, iommu_group, vfs_enabled;
	struct p2p_label aer_register; /* the one whose flags are being listed, such as UESta */
	unsigned next_bar;             /* for -v, which does not number them */
};

/* Parses one of the lines that follow a function's heading. */
void p2p_lspci_parse_detail(struct p2p_arena *arena, struct p2p_lspci_function *function,
			    const char *line);
