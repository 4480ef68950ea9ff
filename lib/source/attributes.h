/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/root.h"
#include "model/facts.h"

/* The files in a function's sysfs folder. Reading these wakes no device. */

#define P2P_SYSFS_DEVICES "/sys/bus/pci/devices"

/* Opens one of a function's files, or its folder for "". */
int p2p_sysfs_open(const struct p2p_root *root, const struct p2p_function *fn, const char *file,
		   int flags);
int p2p_sysfs_open_folder(const struct p2p_root *root, const char *address);

/* Parse the text of power/control, power/runtime_status and driver_override. It may be NULL. */
enum p2p_power p2p_sysfs_power(const char *text);
bool p2p_sysfs_asleep(const char *text);
const char *p2p_sysfs_override(const char *text);

/* The bound driver's name, within `text`; or NULL. */
const char *p2p_sysfs_driver(int folder, char *text, size_t size);

/* Each fills in its part of `fn`. */
void p2p_sysfs_read_class(const struct p2p_root *root, struct p2p_function *fn);
void p2p_sysfs_read_ids(int folder, struct p2p_function *fn);
void p2p_sysfs_read_owner(const struct p2p_root *root, int folder, struct p2p_arena *arena,
			  struct p2p_function *fn);
void p2p_sysfs_read_rdma_name(const struct p2p_root *root, struct p2p_arena *arena,
			      struct p2p_function *fn);
void p2p_sysfs_read_power(int folder, struct p2p_function *fn);
void p2p_sysfs_read_registers(int folder, enum p2p_extent extent, struct p2p_registers *regs);
void p2p_sysfs_read_errors(int folder, struct p2p_function *fn);

/* Reads what is fixed at enumeration: whether it is removable, and its part in SR-IOV. */
void p2p_sysfs_read_nature(int folder, struct p2p_function *fn);

/* Its subsystem's vendor and device ID, in one number. 0 if they cannot be read. */
uint32_t p2p_sysfs_subsystem(const struct p2p_root *root, const struct p2p_function *fn);

/* Whether any of its display connectors has a monitor, as the driver last saw. */
bool p2p_sysfs_has_monitor(const struct p2p_root *root, const struct p2p_function *fn);

/* Reads BARs, NUMA node, IOMMU mode and load. Call p2p_sysfs_read_power() first. */
void p2p_sysfs_read_peer(const struct p2p_root *root, int folder, const struct p2p_host *host,
			 struct p2p_function *fn);
