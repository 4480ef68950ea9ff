/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/hardware.h"

#define P2P_SYSFS_UNREAD_REMEDY                                                                    \
	"Run it as root, outside any container: others see only the first 64 bytes of a device. If it was root, the kernel cannot reach extended config space; look for 'pci=nommconf' or an MMCONFIG error in its log."
#define P2P_SYSFS_INCOMPLETE_REMEDY "Check that sysfs is mounted there, and readable."

struct p2p_sysfs_request {
	const struct p2p_root *root;
	const struct p2p_hardware *hardware;

	/*
	 * What may be a peer: a bit for each enum p2p_class. These and the bridges above them are
	 * read in full. Of the rest, only what ACS and its guards need is read.
	 */
	unsigned classes;

	/*
	 * If given, nothing is woken: a sleeping function's registers are taken from here. So are
	 * the class, IDs and other fixed facts of one that has stayed in the kernel's list.
	 */
	const struct p2p_facts *previous;
};

/* Fails only if out of memory. What cannot be read is unknown, or makes the facts `incomplete`. */
int p2p_sysfs_read(const struct p2p_sysfs_request *request, struct p2p_facts **ret,
		   struct p2p_error *err);
