/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "pci/hardware.h"

#define P2P_SYSFS_DEVICES "/sys/bus/pci/devices"

struct p2p_sysfs_request {
	const struct p2p_root *root;
	const struct p2p_hardware *hardware;
	unsigned classes; /* whose registers to read besides bridges': a bit for each enum p2p_class
			   */
	bool let_sleep;   /* wake nothing: take a sleeping device's registers from `previous` */
	const struct p2p_snapshot *previous;
};

/* Fails only for want of memory. What cannot be read is unknown, or makes it `incomplete`. */
int p2p_sysfs_read(const struct p2p_sysfs_request *request, struct p2p_snapshot **ret,
		   struct p2p_error *err);

/* Opens one of a function's files, or its folder for "". */
int p2p_sysfs_open(const struct p2p_root *root, const struct p2p_device *dev, const char *file,
		   int flags);

/* Single facts, for the poll. None of them touches the device. */
enum p2p_power p2p_sysfs_power(int folder);
bool p2p_sysfs_asleep(int folder);
const char *p2p_sysfs_driver(int folder, char *text, size_t size);
const char *p2p_sysfs_driver_override(int folder, char *text, size_t size);
