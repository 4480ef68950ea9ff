/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/text.h"

#define P2P_NAME_MAX 256

/* The text of pci.ids, loaded at its first use. Without the file there are no entries. */
struct p2p_pci_ids {
	struct p2p_buffer text;
	bool mapped;
};

void p2p_pci_ids_done(struct p2p_pci_ids *db);

struct p2p_pci_ids_cursor {
	const char *line;
	bool devices;
	uint16_t id;
	char name[P2P_NAME_MAX];
};

/* A cursor before the first of one vendor's devices or, for 0, of the vendors. */
struct p2p_pci_ids_cursor p2p_pci_ids_list(struct p2p_pci_ids *db, uint16_t vendor);
bool p2p_pci_ids_next(struct p2p_pci_ids_cursor *c);
