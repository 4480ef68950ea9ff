/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "pci/hardware.h"

struct p2p_sysfs_request {
	const struct p2p_root *root;
	const struct p2p_hardware *hardware;

	/*
	 * What may be a peer: a bit for each enum p2p_class. These and the bridges above them are
	 * read in full. Of the rest, only what ACS and its guards need is read.
	 */
	unsigned classes;

	bool let_sleep; /* wake nothing: take a sleeping device's registers from `previous` */
	const struct p2p_snapshot *previous;
};

/* Fails only for want of memory. What cannot be read is unknown, or makes it `incomplete`. */
int p2p_sysfs_read(const struct p2p_sysfs_request *request, struct p2p_snapshot **ret,
		   struct p2p_error *err);
