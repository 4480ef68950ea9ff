/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cmdline/cmdline.h"
#include "model/route.h"
#include "model/tested-groups.h"
#include "model/tested.h"
#include "plan/peers.h"
#include "plan/plan.h"

#define P2P_MAX_PAIRED 512

/* All that checks may look at: the inputs, and what several of them need worked out. */
struct p2p_inspection {
	struct p2p_arena *arena; /* for the texts that they make */
	struct p2p_inputs inputs;
	const struct p2p_snapshot *snap; /* these four are short for parts of `inputs` */
	const struct p2p_host *host;
	const struct p2p_policy *policy;
	const struct p2p_hardware *hardware;

	struct p2p_plan plan;
	struct p2p_peers peers;

	/*
	 * Those of the active peers, unless there are too many; then GPUs with their nearest NICs.
	 */
	LIST(struct p2p_pair) pairs;
	struct p2p_tests tests;
	struct p2p_tested_groups groups;
	bool may_have_fabric; /* NVLink or xGMI joins some pair, or may */
	const bool *on_route; /* by device index: traffic that matters crosses it */
	const bool *shown;    /* by device index: it belongs in the report's tree */
	struct p2p_cmdline cmdline;
	const char *acs_parameter;    /* from p2p_acs_parameter() */
	const bool *in_acs_parameter; /* by index: it names the device, and no rule does */
};

int p2p_inspection_init(struct p2p_inspection *in, struct p2p_arena *arena,
			const struct p2p_inputs *inputs);

/* Whether the running kernel is known to have each of these. */
bool p2p_kernel_has_parameters(const struct p2p_inspection *in, const char *text);

static inline bool p2p_source_provides(const struct p2p_inspection *in, enum p2p_provides kind)
{
	return p2p_facts_provide(in->snap->facts, kind);
}

/*
 * A NIC that the policy does not name is taken to be meant for a GPU only if they share a switch.
 */
static inline bool p2p_pair_matters(const struct p2p_pair *pair)
{
	return pair->of_peers || pair->turn;
}

/* Whether the device is a NIC that matters but is no peer, or a bridge that leads only to such. */
static inline bool p2p_serves_only_nic(const struct p2p_inspection *in,
				       const struct p2p_device *dev)
{
	return in->on_route[dev->index] && !in->peers.on_path[dev->index];
}

/* Grace's GPUs rely on its SMMU, and on redirection at its root ports. */
static inline bool p2p_is_on_grace(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	return p2p_function_in(p2p_device_top(dev)->fn, in->hardware->grace);
}

#define TEXT(in, ...) p2p_format((in)->arena, __VA_ARGS__)

/*
 * Whether the log names a device that the source leaves out, as a kernel log alone does with all.
 */
static inline bool p2p_logged_is_unlisted(const struct p2p_inspection *in,
					  const struct p2p_logged *logged)
{
	const struct p2p_facts *facts = in->snap->facts;

	return facts->incomplete && !p2p_facts_provide(facts, P2P_PROVIDES_TREE) &&
	       !p2p_facts_find(facts, logged->address);
}
