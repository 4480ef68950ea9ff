/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "pci/snapshot.h"

const char *const p2p_class_names[] = { "other", "gpu", "nic", "nvme", NULL };
const char *const p2p_iommu_names[] = { "unknown", "passthrough", "translated", "off", NULL };
const char *const p2p_power_names[] = { "unknown", "auto", "on", NULL };

struct p2p_snapshot *p2p_snapshot_new(void)
{
	return calloc(1, sizeof(struct p2p_snapshot));
}

void p2p_snapshot_free(struct p2p_snapshot *snap)
{
	if (!snap)
		return;
	p2p_arena_done(&snap->arena);
	free(snap);
}

struct p2p_device *p2p_snapshot_add(struct p2p_snapshot *snap, p2p_address address)
{
	struct p2p_device *dev = p2p_alloc(&snap->arena, 1, sizeof(*dev));
	struct p2p_device **slot = dev ? P2P_PUSH(&snap->arena, snap->devices) : NULL;

	if (!slot)
		return NULL;
	dev->address = address;
	snprintf(dev->label, sizeof(dev->label), "%.19s", p2p_address_label(address).text);
	return *slot = dev;
}

static int device_compare(const void *a, const void *b)
{
	const struct p2p_device *const *x = a, *const *y = b;

	return COMPARE((*x)->address, (*y)->address);
}

void p2p_snapshot_sort(struct p2p_snapshot *snap)
{
	if (snap->devices.count)
		qsort(snap->devices.items, snap->devices.count, sizeof(struct p2p_device *),
		      device_compare);
}

struct p2p_device *p2p_snapshot_find_from(const struct p2p_snapshot *snap, p2p_address address)
{
	size_t low = 0, high = snap->devices.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (snap->devices.items[middle]->address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low < snap->devices.count ? snap->devices.items[low] : NULL;
}

struct p2p_device *p2p_snapshot_find(const struct p2p_snapshot *snap, p2p_address address)
{
	struct p2p_device *dev = p2p_snapshot_find_from(snap, address);

	return dev && dev->address == address ? dev : NULL;
}

bool p2p_device_is_port(const struct p2p_device *dev)
{
	return (dev->type == P2P_TYPE_ROOT || dev->type == P2P_TYPE_DOWNSTREAM) &&
	       dev->regs.acs != P2P_NO;
}

/* Variant drivers are spelled mlx5_vfio_pci and the like. pci-stub parks a device for a guest. */
static bool driver_is_for_guests(const char *driver)
{
	return driver && (strstr(driver, "vfio") || streq(driver, "pci-stub"));
}

bool p2p_device_is_guest(const struct p2p_device *dev)
{
	return dev->vfio_device || driver_is_for_guests(dev->driver) ||
	       driver_is_for_guests(dev->driver_override);
}

bool p2p_device_redirects(const struct p2p_device *dev)
{
	return dev->regs.acs == P2P_YES && (dev->regs.acs_control & P2P_ACS_REDIRECT);
}

const struct p2p_device *p2p_device_top(const struct p2p_device *dev)
{
	while (dev->parent)
		dev = dev->parent;
	return dev;
}

struct p2p_label p2p_device_id(const struct p2p_device *dev)
{
	return p2p_label("%04x:%04x", dev->vendor, dev->device);
}

const char *p2p_device_path(struct p2p_arena *arena, const struct p2p_device *dev)
{
	const char *top = p2p_device_top(dev)->label;
	const size_t step = strlen("/00.0"), start = strlen(top);
	char *path = p2p_alloc(arena, start + step * dev->depth + 1, 1);

	if (!path)
		return "";
	stpcpy(path, top);
	for (; dev->parent; dev = dev->parent)
		memcpy(path + start + step * (dev->depth - 1),
		       p2p_label("/%02x.%u", P2P_SLOT(dev->address), P2P_FUNCTION(dev->address))
			       .text,
		       step);
	return path;
}

const struct p2p_device *p2p_device_scope(const struct p2p_device *port)
{
	const struct p2p_device *scope = port;

	for (; port; port = port->parent)
		if (port->type == P2P_TYPE_UPSTREAM)
			scope = port;
	return scope;
}

bool p2p_device_leads_to(const struct p2p_device *dev, const struct p2p_device *below)
{
	while (below && below->depth > dev->depth)
		below = below->parent;
	return below == dev;
}

bool p2p_device_is_placed(const struct p2p_device *dev)
{
	while (dev && !dev->gap)
		dev = dev->parent;
	return !dev;
}
