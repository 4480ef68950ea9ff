/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cmdline/cmdline.h"
#include "model/tree.h"

/* The kernel's two ways to set ACS itself: pci=disable_acs_redir= and pci=config_acs=. */

#define P2P_DISABLE_REDIR "disable_acs_redir="
#define P2P_CONFIG_ACS "config_acs="

/* One device in either option's list. */
struct p2p_acs_entry {
	const char *text;
	bool valid;
	uint16_t mask, value;    /* the bits that config_acs names, and what it sets them to */
	uint16_t vendor, device; /* by ID, where 0 is any */
	const char *path;        /* or by place: the hops down from `start`, such as /00.0/04.0 */
	p2p_address start;
};

struct p2p_acs_entries {
	struct p2p_acs_entry *items;
	size_t count;
};

struct p2p_acs_entry p2p_acs_entry_parse(struct p2p_arena *arena, const char *text);

/* The entries in force for `option`: those of its last occurrence. */
struct p2p_acs_entries p2p_acs_entries(struct p2p_arena *arena, struct p2p_cmdline line,
				       const char *option);

/* The first that names the device, or NULL. The kernel stops at an entry that it cannot parse. */
const struct p2p_acs_entry *p2p_acs_entries_find(struct p2p_arena *arena,
						 struct p2p_acs_entries entries,
						 const struct p2p_device *dev);

static inline bool p2p_acs_entries_name(struct p2p_arena *arena, struct p2p_acs_entries entries,
					const struct p2p_device *dev)
{
	return p2p_acs_entries_find(arena, entries, dev);
}
