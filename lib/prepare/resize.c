/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/resize.h"
#include "model/kernel.h"
#include "model/modules.h"
#include "model/tree.h"
#include "prepare/room.h"
#include "prepare/subtree.h"

struct planner {
	const struct p2p_prepare_inputs *in;
	struct p2p_room room;
	uint64_t *new_bytes; /* by device index; 0 for an aperture that stays as it is */
	struct p2p_resize_plan plan;
};

/* No driver can be asked at boot, so its word on VRAM is left out of a dry run too. */
static uint64_t wanted_bytes(const struct p2p_hardware *hw, const struct p2p_peer *peer)
{
	struct p2p_function unbound = *peer->dev->fn;

	if (peer->demanded_bar || peer->rule->bar != P2P_BAR_AUTO)
		return peer->demanded_bar;
	unbound.vram = 0;
	return p2p_hardware_vram_at_most(hw, &unbound) ?: p2p_hardware_vram(hw, &unbound) ?: peer->aperture.max_bytes;
}

/* 0 if the card offers none that is large enough. */
static uint64_t smallest_offer(const struct p2p_bar_register *bar, uint64_t wanted)
{
	for (unsigned bit = 0; bar->wide && bit < 32; bit++)
		if ((bar->sizes & 1U << bit) && MIB << bit >= wanted)
			return MIB << bit;
	return 0;
}

static void choose_size(struct planner *p, const struct p2p_peer *peer)
{
	const struct p2p_bar_register *bar = &peer->dev->fn->regs.bar[peer->aperture.index];
	uint64_t wanted = wanted_bytes(p->in->hardware, peer);

	if (peer->dev->class != P2P_CLASS_GPU || peer->aperture.bytes >= wanted)
		return;
	p->new_bytes[peer->dev->index] = smallest_offer(bar, MAX(wanted, bar->bytes));
	if (p->new_bytes[peer->dev->index])
		return;

	const struct p2p_obstacle obstacle = { p2p_format(p->in->arena,
							  "the card offers no size of %s or more",
							  p2p_size_label(wanted).text) };
	p2p_refusals_add(p->in, &p->plan.refusals, P2P_PREPARE_BARS, peer->dev->label, obstacle);
}

static struct p2p_resize_endpoint describe_endpoint(const struct planner *p,
						    const struct p2p_device *dev)
{
	const struct p2p_function *fn = dev->fn;
	struct p2p_resize_endpoint endpoint = {
		.label = p2p_format(p->in->arena, "%s", dev->label),
		.path = p2p_device_path(p->in->arena, dev),
		.vendor = fn->vendor,
		.device = fn->device,
	};

	for (unsigned i = 0; i < P2P_BARS; i++) {
		/* The kernel may forget a BAR that got no address, but its register still shows. */
		if (fn->bar[i].io || (!fn->bar[i].bytes && !fn->regs.bar[i].wide))
			continue;
		endpoint.bars |= 1U << i;
		if (!fn->bar[i].prefetchable)
			endpoint.register_bytes = MAX(endpoint.register_bytes, fn->bar[i].bytes);
	}
	if (dev->class != P2P_CLASS_GPU)
		return endpoint;
	endpoint.index = (uint8_t)p2p_aperture_of(dev).index;
	endpoint.old_bytes = fn->regs.bar[endpoint.index].bytes ?: fn->bar[endpoint.index].bytes;
	endpoint.new_bytes = p->new_bytes[dev->index] ?: endpoint.old_bytes;
	endpoint.changes = p->new_bytes[dev->index];
	return endpoint;
}

/* What the kernel takes for a GPU's window. */
static uint64_t window_bytes(const struct p2p_device *gpu, uint64_t aperture, bool padded)
{
	unsigned bars = 0;

	/* Linux 6 rounds the aperture and the small BARs beside it up to half an aperture. */
	if (!padded)
		return aperture + aperture / 2;
	for (unsigned i = 0; i < P2P_BARS; i++)
		bars += gpu->fn->regs.bar[i].wide;
	return aperture * bars;
}

static const char *advise_on_window(const struct p2p_prepare_inputs *in, uint64_t window,
				    uint64_t needed)
{
	uint64_t enough = 2 * GIB;

	while (enough < 2 * needed)
		enough *= 2;
	if (in->snap->host->virtual_machine)
		return p2p_format(
			in->arena,
			"Have the hypervisor give the guest a 64-bit PCI window of %s or more. On bare metal that is MMIO High Size, in the BIOS.",
			p2p_size_label(enough).text);
	if (!window)
		return "Turn Above 4G Decoding on in the BIOS.";
	return p2p_format(
		in->arena,
		"In the BIOS, raise MMIO High Size (or MMIO High Granularity) to %s or more, or turn Resizable BAR on.",
		p2p_size_label(enough).text);
}

static struct p2p_obstacle reserve_room(struct planner *p, const struct p2p_device *top,
					const struct p2p_resize *job)
{
	const struct p2p_prepare_inputs *in = p->in;
	bool is_shared = p2p_device_count_gpus(in->snap, top) > 1;
	bool padded = is_shared && p2p_kernel_undersizes_windows(in->snap->host->kernel);
	uint64_t needed = 0, largest = 0;

	EACH(endpoint, job->endpoints) {
		needed += window_bytes(p2p_snapshot_find_label(in->snap, endpoint->label),
				       endpoint->new_bytes, padded);
		largest = MAX(largest, endpoint->new_bytes);
	}
	/* The window that the cards share is rounded up once more. */
	if (is_shared && !padded)
		needed += largest / 2;
	if (p2p_room_reserve(&p->room, top, needed, largest))
		return (struct p2p_obstacle){};

	uint64_t window = p2p_room_largest_window(&p->room, top);
	const char *text = "the host gives this root port no addresses above 4 GiB";
	if (window)
		text = p2p_format(
			in->arena,
			"the cards need %s in one aligned piece, which the host's window of %s does not have free",
			p2p_size_label(needed).text, p2p_size_label(window).text);
	return (struct p2p_obstacle){ text, advise_on_window(in, window, needed) };
}

static struct p2p_obstacle find_obstacle(struct planner *p, const struct p2p_device *top,
					 struct p2p_devices endpoints, const struct p2p_resize *job)
{
	const struct p2p_prepare_inputs *in = p->in;

	if (top->type != P2P_TYPE_ROOT)
		return (struct p2p_obstacle){ "it is below no root port" };
	if (in->snap->host->lockdown && p2p_device_count_gpus(in->snap, top) > 1)
		return (struct p2p_obstacle){
			"under kernel lockdown only the kernel may resize, and it cannot grow a window that a second card holds"
		};

	struct p2p_obstacle obstacle = p2p_obstacle_of_subtree(in, endpoints);
	if (!obstacle.text)
		obstacle = reserve_room(p, top, job);
	EACH(dev, endpoints)
		if (!obstacle.text)
			obstacle = p2p_obstacle_of_bound_driver(in, *dev);
	EACH(dev, endpoints)
		if (!obstacle.text)
			obstacle = p2p_obstacle_of_loaded_driver(in, *dev);
	return obstacle;
}

static void plan_root_port(struct planner *p, const struct p2p_device *top)
{
	struct p2p_arena *arena = p->in->arena;
	struct p2p_resize job = { p2p_format(arena, "%s", top->label) };
	struct p2p_devices endpoints = {};

	EACH(dev, p->in->snap->devices) {
		if (!p2p_device_leads_to(top, dev) || p2p_function_is_bridge(dev->fn))
			continue;
		P2P_APPEND(arena, endpoints, dev);
		P2P_APPEND(arena, job.endpoints, describe_endpoint(p, dev));
	}
	if (arena->failed)
		return;

	struct p2p_obstacle obstacle = find_obstacle(p, top, endpoints, &job);
	if (!obstacle.text) {
		P2P_APPEND(arena, p->plan, job);
		return;
	}
	EACH(endpoint, job.endpoints)
		if (endpoint->changes)
			p2p_refusals_add(p->in, &p->plan.refusals, P2P_PREPARE_BARS,
					 endpoint->label, obstacle);
}

static bool leads_to_change(const struct planner *p, const struct p2p_device *top)
{
	EACH(peer, p->in->peers.active)
		if (p->new_bytes[peer->dev->index] && p2p_device_top(peer->dev) == top)
			return true;
	return false;
}

struct p2p_resize_plan p2p_resize_plan_make(const struct p2p_prepare_inputs *in)
{
	struct planner p = {
		.in = in,
		.room = { in->arena, in->memory },
		.new_bytes = p2p_alloc(in->arena, in->snap->devices.count, sizeof(uint64_t)),
	};

	if (in->policy->prepare[P2P_PREPARE_BARS] != P2P_YES || !p.new_bytes)
		return p.plan;
	EACH(peer, in->peers.active)
		choose_size(&p, peer);
	EACH(dev, in->snap->devices)
		if (!dev->parent && leads_to_change(&p, dev))
			plan_root_port(&p, dev);
	return p.plan;
}

void p2p_resize_add_modules(struct p2p_arena *arena, const struct p2p_resize *job,
			    struct p2p_strings *modules)
{
	EACH(endpoint, job->endpoints)
		p2p_modules_add(arena, endpoint->vendor, endpoint->device, modules);
}
