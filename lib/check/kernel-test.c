/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/kernel-test.h"

bool p2p_kfd_has_linked(const struct p2p_pair *pair)
{
	return p2p_addresses_have(pair->a->fn->kfd_links, pair->b->address) &&
	       p2p_addresses_have(pair->b->fn->kfd_links, pair->a->address);
}

static bool card_redirects(const struct p2p_device *gpu)
{
	for (const struct p2p_device *dev = gpu; dev != gpu->card->parent; dev = dev->parent)
		if (p2p_device_redirects(dev))
			return true;
	return false;
}

/*
 * amdgpu asks the kernel again at each mapping, so KFD's link says nothing once the switch's ports
 * have begun to redirect. But p2pd opens no port inside a card: a link that was made while such a
 * port redirected shows that the kernel accepts the host bridge.
 */
static bool kfd_link_still_holds(const struct p2p_pair *pair)
{
	return p2p_kfd_has_linked(pair) &&
	       (!pair->blockers.count || card_redirects(pair->a) || card_redirects(pair->b));
}

/* amdgpu and xe ask the kernel. NVIDIA's driver decides by itself. */
static bool asks_kernel(const struct p2p_device *dev)
{
	return p2p_device_is_gpu_of(dev, P2P_VENDOR_AMD) ||
	       p2p_device_is_gpu_of(dev, P2P_VENDOR_INTEL);
}

bool p2p_kernel_test_applies(const struct p2p_snapshot *snap, const struct p2p_pair *pair)
{
	if (pair->route == P2P_ROUTE_UNKNOWN || !(asks_kernel(pair->a) || asks_kernel(pair->b)) ||
	    kfd_link_still_holds(pair))
		return false;
	if (p2p_pair_is_gpus(pair) && pair->a->fn->vendor != pair->b->fn->vendor)
		return false;
	/* dma-buf applies the test, but the peer-memory interface does not. */
	if (pair->nic && pair->gpu->fn->vendor == P2P_VENDOR_AMD &&
	    snap->host->amd_peer_memory == P2P_YES)
		return false;
	/* ACS may change before a driver binds. A route across the host bridge will not. */
	if (pair->route == P2P_ROUTE_HOST && !snap->host->virtual_machine)
		return true;
	return pair->a->fn->driver && pair->b->fn->driver;
}

bool p2p_may_open_at_boot(const struct p2p_plan *plan, const struct p2p_device *dev)
{
	const struct p2p_planned_port *planned = p2p_plan_find(plan, dev);

	return !(planned && (planned->rule || planned->paused_for)) &&
	       !p2p_device_guest_reach(dev)->guest && !dev->external && !dev->chipset;
}
