/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/tested-groups.h"
#include "model/tested.h"

const char *p2p_group_conditions(struct p2p_arena *arena, const struct p2p_hardware *hw,
				 const struct p2p_snapshot *snap, struct p2p_devices gpus)
{
	struct p2p_strings parts = {};

	/* The way from each GPU to the host has every hop that two of them could use. */
	EACH(gpu, gpus) {
		struct p2p_transfer to_host = {};

		p2p_transfer_describe(arena, hw, snap, *gpu, NULL, &to_host);
		P2P_APPEND(arena, parts, to_host.conditions);
		P2P_APPEND(arena, parts, to_host.route);
	}
	return p2p_join(arena, parts, "; ");
}

struct p2p_tested_groups p2p_groups_locate(struct p2p_arena *arena, const struct p2p_hardware *hw,
					   const struct p2p_snapshot *snap)
{
	struct p2p_tested_groups groups = {};

	EACH(test, snap->facts->group_tests) {
		AUTO(p2p_arena_done) struct p2p_arena scratch = {};
		struct p2p_tested_group group = { test };

		EACH(dev, snap->devices)
			if (dev->class == P2P_CLASS_GPU &&
			    p2p_strings_have(test->places, p2p_gpu_place(&scratch, dev)))
				P2P_APPEND(arena, group.gpus, dev);
		if (group.gpus.count < MIN(test->places.count, 2))
			continue;
		group.is_stale = test->of_earlier_boot ||
				 !streq(test->conditions,
					p2p_group_conditions(&scratch, hw, snap, group.gpus));
		P2P_APPEND(arena, groups, group);
	}
	return groups;
}

const struct p2p_tested_group *p2p_groups_last_collective(struct p2p_tested_groups groups)
{
	const struct p2p_tested_group *last = NULL;

	EACH(group, groups) {
		const struct p2p_group_test *test = group->test;

		if (last && group->gpus.count < last->gpus.count)
			continue;
		if (test->kind == P2P_GROUP_COLLECTIVE &&
		    (!group->is_stale || test->environment.count || p2p_group_test_is_fault(test)))
			last = group;
	}
	return last;
}
