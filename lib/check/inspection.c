/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/inspection.h"
#include "check/acs-parameter.h"
#include "check/kernel-test.h"

static void mark_up_to(bool *marks, const struct p2p_device *dev, const struct p2p_device *end)
{
	for (; dev != end; dev = dev->parent)
		marks[dev->index] = true;
}

static bool is_active_peer(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	return in->peers.on_path[dev->index] && !p2p_function_is_guest(dev->fn);
}

static bool is_usable_nic(const struct p2p_device *dev)
{
	return p2p_device_is_rdma(dev) && !p2p_function_is_guest(dev->fn);
}

/* By device index: how far each GPU's nearest RDMA NIC is. */
static const unsigned *find_nic_distances(const struct p2p_inspection *in, struct p2p_devices gpus,
					  struct p2p_devices nics)
{
	unsigned *distances = p2p_alloc(in->arena, in->snap->devices.count, sizeof(*distances));

	if (!distances)
		return NULL;
	EACH(gpu, gpus) {
		unsigned nearest = UINT32_MAX;

		EACH(nic, nics)
			nearest = MIN(nearest, p2p_distance(*gpu, *nic));
		distances[(*gpu)->index] = nearest;
	}
	return distances;
}

static void add_pair(struct p2p_inspection *in, const unsigned *nic_distances,
		     const struct p2p_device *a, const struct p2p_device *b)
{
	struct p2p_pair pair = p2p_pair_trace(in->arena, in->hardware, in->snap, a, b);

	pair.of_peers = is_active_peer(in, a) && is_active_peer(in, b);
	pair.to_nearest_nic =
		pair.nic && p2p_distance(pair.gpu, pair.nic) == nic_distances[pair.gpu->index];
	in->may_have_fabric |= pair.transport != P2P_TRANSPORT_PCIE || pair.link_may_be_hidden;
	P2P_APPEND(in->arena, in->pairs, pair);
}

static void trace_pairs(struct p2p_inspection *in)
{
	const struct p2p_peer *peers = in->peers.active.items;
	struct p2p_devices gpus = {}, nics = {};

	EACH(dev, in->snap->devices)
		if (dev->class == P2P_CLASS_GPU && !p2p_function_is_guest(dev->fn))
			P2P_APPEND(in->arena, gpus, dev);
		else if (is_usable_nic(dev))
			P2P_APPEND(in->arena, nics, dev);
	if (gpus.count > P2P_MAX_PAIRED || nics.count > P2P_MAX_PAIRED)
		nics.count = 0;

	const unsigned *nic_distances = find_nic_distances(in, gpus, nics);
	if (!nic_distances)
		return;
	for (size_t a = 0; a < in->peers.active.count; a++)
		for (size_t b = a + 1; b < in->peers.active.count; b++)
			add_pair(in, nic_distances, peers[a].dev, peers[b].dev);
	EACH(gpu, gpus)
		EACH(nic, nics) {
			bool traced = is_active_peer(in, *gpu) && is_active_peer(in, *nic);

			if (!traced && p2p_distance(*gpu, *nic) == nic_distances[(*gpu)->index])
				add_pair(in, nic_distances, *gpu, *nic);
		}
}

static void mark_routes(const struct p2p_inspection *in, bool *on_route)
{
	EACH(pair, in->pairs) {
		if (!p2p_pair_matters(pair))
			continue;
		mark_up_to(on_route, pair->a, p2p_pair_actual_turn(pair));
		mark_up_to(on_route, pair->b, p2p_pair_actual_turn(pair));
	}
}

/*
 * The peers, their NICs, and switches with no peer if they are managed or there is no peer at all.
 */
static void mark_shown(const struct p2p_inspection *in, bool *shown)
{
	memcpy(shown, in->peers.on_path, in->snap->devices.count * sizeof(bool));
	EACH(pair, in->pairs)
		if (!pair->of_peers) {
			mark_up_to(shown, pair->a, NULL);
			mark_up_to(shown, pair->b, NULL);
		}
	EACH(planned, in->plan.ports) {
		const struct p2p_device *port = planned->port;
		bool in_a_switch =
			port->type == P2P_TYPE_DOWNSTREAM && !port->chipset && !port->in_card;
		bool has_peers = in->peers.on_path[p2p_device_guest_reach(port)->index];

		if (in_a_switch && !has_peers &&
		    (p2p_planned_is_managed(planned) || !in->peers.all.count))
			mark_up_to(shown, port, NULL);
	}
}

static bool is_blocker(const struct p2p_pair *pair, const struct p2p_device *dev)
{
	EACH(blocker, pair->blockers)
		if (*blocker == dev)
			return true;
	return false;
}

/*
 * What is in a pair's way, and that no profile can open: under lockdown, or off the turning switch.
 */
static void mark_for_acs_parameter(const struct p2p_inspection *in, const struct p2p_pair *pair,
				   bool *marks)
{
	if (pair->transport != P2P_TRANSPORT_PCIE || !p2p_pair_matters(pair))
		return;
	EACH(blocker, pair->blockers)
		if (in->host->lockdown && p2p_may_open_at_boot(&in->plan, *blocker))
			marks[(*blocker)->index] = true;
	if (in->host->lockdown && pair->unforwarded &&
	    p2p_may_open_at_boot(&in->plan, pair->unforwarded))
		marks[pair->unforwarded->index] = true;
	if (!p2p_kernel_test_applies(in->snap, pair))
		return;

	struct p2p_p2pdma test = p2p_p2pdma_test(in->arena, in->hardware, in->snap, pair);
	EACH(dev, test.redirecting)
		if (!is_blocker(pair, *dev) && p2p_may_open_at_boot(&in->plan, *dev))
			marks[(*dev)->index] = true;
}

int p2p_inspection_init(struct p2p_inspection *in, struct p2p_arena *arena,
			const struct p2p_inputs *inputs)
{
	size_t count = inputs->snap->devices.count;
	bool *on_route = p2p_alloc(arena, count, sizeof(bool));
	bool *shown = p2p_alloc(arena, count, sizeof(bool));
	bool *in_acs_parameter = p2p_alloc(arena, count, sizeof(bool));

	*in = (struct p2p_inspection){
		.arena = arena,
		.inputs = *inputs,
		.snap = inputs->snap,
		.host = inputs->snap->host,
		.policy = inputs->config->policy,
		.hardware = &inputs->data->hardware,
		.plan = p2p_plan_make(arena, inputs),
		.tests = p2p_tests_sort(arena, &inputs->data->hardware, inputs->snap),
		.groups = p2p_groups_locate(arena, &inputs->data->hardware, inputs->snap),
		.on_route = on_route,
		.shown = shown,
		.in_acs_parameter = in_acs_parameter,
		.cmdline = p2p_cmdline_parse(arena, inputs->snap->host->cmdline),
	};
	if (!on_route || !shown || !in_acs_parameter ||
	    p2p_peers_find(arena, in->snap, in->policy, &in->peers) < 0)
		return -ENOMEM;
	if (in->peers.active.count <= P2P_MAX_PAIRED)
		trace_pairs(in);
	mark_routes(in, on_route);
	mark_shown(in, shown);
	EACH(pair, in->pairs)
		mark_for_acs_parameter(in, pair, in_acs_parameter);
	in->acs_parameter =
		p2p_acs_parameter(arena, in->snap, &in->plan, in_acs_parameter, in->cmdline);
	return arena->failed ? -ENOMEM : 0;
}

bool p2p_kernel_has_parameters(const struct p2p_inspection *in, const char *text)
{
	struct p2p_cmdline parameters = p2p_cmdline_parse(in->arena, text);

	EACH(parameter, parameters)
		if (p2p_cmdline_has(in->arena, in->cmdline, parameter->text) != P2P_YES)
			return false;
	return true;
}
