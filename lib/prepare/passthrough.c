/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "prepare/passthrough.h"
#include "cmdline/cmdline.h"
#include "model/tree.h"

/* Why the peer must keep its translation, or NULL. */
static const char *need_for_translation(const struct p2p_prepare_inputs *in,
					const struct p2p_device *dev)
{
	struct p2p_cmdline line = p2p_cmdline_parse(in->arena, in->snap->host->cmdline);

	if ((enum p2p_iommu)in->policy->iommu == P2P_IOMMU_TRANSLATED)
		return "the policy has 'iommu: translated'";
	if (p2p_function_in(p2p_device_top(dev)->fn, in->hardware->grace))
		return "Grace's GPUs need the SMMU to translate";
	if (p2p_cmdline_has(in->arena, line, "mem_encrypt=on") == P2P_YES)
		return "memory encryption needs translation";
	EACH(other, in->peers.active)
		if (other->dev != dev && p2p_device_is_gpu_of(other->dev, dev->fn->vendor) &&
		    p2p_aperture_is_beyond_reach(&other->aperture, dev))
			return p2p_format(
				in->arena,
				"without translation it could not address the memory of %s",
				other->dev->label);
	return NULL;
}

static bool is_part_of_a_peer(const struct p2p_prepare_inputs *in, const struct p2p_device *dev)
{
	EACH(peer, in->peers.all)
		if (p2p_device_is_part_of(dev, peer->dev))
			return true;
	return false;
}

/* Passthrough is for a whole group, so each endpoint in it must be fit for that. */
static struct p2p_obstacle obstacle_of_member(const struct p2p_prepare_inputs *in,
					      const struct p2p_device *member)
{
	if (!is_part_of_a_peer(in, member))
		return (struct p2p_obstacle){ p2p_format(
			in->arena, "%s shares its IOMMU group, and would lose its protection too",
			member->label) };

	struct p2p_obstacle obstacle = { need_for_translation(in, member) };
	return obstacle.text ? obstacle : p2p_obstacle_of_endpoint(in, member);
}

static struct p2p_obstacle find_obstacle(const struct p2p_prepare_inputs *in,
					 struct p2p_devices members)
{
	struct p2p_obstacle obstacle = {};

	EACH(member, members)
		if (!obstacle.text)
			obstacle = obstacle_of_member(in, *member);
	EACH(member, members)
		if (!obstacle.text)
			obstacle = p2p_obstacle_of_bound_driver(in, *member);
	return obstacle;
}

static void plan_peer(const struct p2p_prepare_inputs *in, const struct p2p_device *peer,
		      struct p2p_passthrough_plan *plan)
{
	struct p2p_passthrough job = { p2p_format(in->arena, "%s", peer->label) };
	struct p2p_devices members = {};

	EACH(dev, in->snap->devices) {
		if (dev->fn->iommu_group != peer->fn->iommu_group ||
		    p2p_function_is_bridge(dev->fn))
			continue;
		P2P_APPEND(in->arena, members, dev);
		if (dev != peer && dev->address >> 3 == peer->address >> 3)
			P2P_APPEND(in->arena, job.siblings,
				   p2p_format(in->arena, "%s", dev->label));
	}

	struct p2p_obstacle obstacle = find_obstacle(in, members);
	if (obstacle.text)
		p2p_refusals_add(in, &plan->refusals, P2P_PREPARE_PASSTHROUGH, peer->label,
				 obstacle);
	else
		P2P_APPEND(in->arena, *plan, job);
}

struct p2p_passthrough_plan p2p_passthrough_plan_make(const struct p2p_prepare_inputs *in)
{
	struct p2p_passthrough_plan plan = {};

	if (in->policy->prepare[P2P_PREPARE_PASSTHROUGH] != P2P_YES)
		return plan;
	EACH(peer, in->peers.active)
		if (peer->dev->fn->iommu == P2P_IOMMU_TRANSLATED)
			plan_peer(in, peer->dev, &plan);
	return plan;
}
