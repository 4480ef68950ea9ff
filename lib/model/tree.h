/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Questions about a device's place in the tree. */

#include "model/snapshot.h"

/* A root or downstream port that has ACS, or may have. */
bool p2p_device_is_port(const struct p2p_device *dev);
bool p2p_device_redirects(const struct p2p_device *dev);

/* The device on the root bus that leads to it, which may be itself. */
const struct p2p_device *p2p_device_top(const struct p2p_device *dev);

/* The address of function 00.0 on that bus, whether or not there is one. */
static inline p2p_address p2p_device_root_bus(const struct p2p_device *dev)
{
	return p2p_device_top(dev)->address & ~(p2p_address)0xff;
}

/* 0000:00:03.0/00.0/04.0: the kernel's name for a place, which bus renumbering leaves alone. */
const char *p2p_device_path(struct p2p_arena *arena, const struct p2p_device *dev);

/* What a guest below this port could reach: the topmost switch above it, or the port itself. */
const struct p2p_device *p2p_device_guest_reach(const struct p2p_device *port);

/* Whether `dev` is `below` or lies above it. False for a NULL `below`. */
bool p2p_device_leads_to(const struct p2p_device *dev, const struct p2p_device *below);

/* How many GPUs lie at or below it. */
size_t p2p_device_count_gpus(const struct p2p_snapshot *snap, const struct p2p_device *dev);

/* Whether `dev` is this device, or another of its maker's functions on the same card. */
bool p2p_device_is_part_of(const struct p2p_device *dev, const struct p2p_device *main);

/* Whether every bridge above it is known. If not, as in mid-removal, neither is its place. */
bool p2p_device_is_placed(const struct p2p_device *dev);

/* Those of the bits with which the kernel isolates that the port has. */
static inline uint16_t p2p_device_isolating_bits(const struct p2p_device *port)
{
	return P2P_ACS_ISOLATE & port->fn->regs.acs_supported;
}

/* Whether one of the bits with which the kernel isolates is known to be off. */
static inline bool p2p_device_lacks_isolation(const struct p2p_device *port)
{
	const struct p2p_registers *regs = &port->fn->regs;

	return regs->acs == P2P_YES && (p2p_device_isolating_bits(port) & ~regs->acs_control);
}

static inline bool p2p_devices_share_root_bus(const struct p2p_device *a,
					      const struct p2p_device *b)
{
	return p2p_device_root_bus(a) == p2p_device_root_bus(b);
}

/*
 * Whether this value of ACS control redirects traffic, which the ports above must then forward.
 * False for a bridge inside a card, which has no second peer below it.
 */
static inline bool p2p_port_redirects_upstream(const struct p2p_device *port, uint16_t control)
{
	return port->type == P2P_TYPE_DOWNSTREAM && !port->in_card &&
	       (control & (P2P_ACS_REQUEST_REDIRECT | P2P_ACS_COMPLETION_REDIRECT));
}
