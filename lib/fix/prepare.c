/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/prepare.h"
#include "model/modules.h"
#include "store/preparation.h"

#define DROP_IN "/etc/p2pd/policy.d/" P2P_FIX_DROP_IN "prepare.yaml"

/* What the owner's policy turns off stays off. */
struct p2p_policy p2p_policy_with_prepare(const struct p2p_policy *policy)
{
	struct p2p_policy supposed = *policy;

	for (size_t task = 0; task < P2P_PREPARE_TASKS; task++)
		supposed.prepare[task] = p2p_tristate(policy->prepare[task] != P2P_NO);
	return supposed;
}

static const char *drop_in_for(struct p2p_arena *arena, const struct p2p_policy *policy)
{
	struct p2p_strings tasks = {};

	for (size_t task = 0; task < P2P_PREPARE_TASKS; task++)
		if (policy->prepare[task] == P2P_YES)
			P2P_APPEND(arena, tasks,
				   p2p_format(arena, "%s: true", p2p_prepare_task_names[task]));
	return p2p_format(arena, P2P_WRITTEN_BY_FIX "version: 1\nprepare: { %s }\n",
			  p2p_join(arena, tasks, ", "));
}

static bool has_given_up(const struct p2p_fix_context *context)
{
	const char *unfinished = p2p_prepared_boot_load(context->root, context->arena);

	if (unfinished && !streq(unfinished, context->host->boot_id))
		return true;
	return p2p_preparation_load(context->root, context->arena).state == P2P_PREPARE_CUT_SHORT;
}

int p2p_prepare_setup_plan(const struct p2p_fix_context *context,
			   const struct p2p_prepare_inputs *in, const char *data_folder,
			   struct p2p_prepare_setup *ret, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const struct p2p_file_change drop_in = { DROP_IN, .after = drop_in_for(arena, in->policy),
						 .mode = 0644 };
	struct p2p_initramfs_request request = { .data_folder = data_folder };
	struct p2p_prepare_setup setup = {
		.resizes = p2p_resize_plan_make(in),
		.passthrough = p2p_passthrough_plan_make(in),
		.enables_unit = !p2p_unit_is_enabled(context->root, P2P_PREPARE_UNIT),
		.tries_again = has_given_up(context),
	};

	if (!p2p_policy_prepares(in->policy))
		return p2p_fail(err, -EINVAL,
				"the policy's 'prepare' turns both passthrough and bars off");

	int r = p2p_file_change_plan(context, drop_in, &setup.policy_files, err);
	if (r < 0)
		return r;
	EACH(peer, in->peers.active)
		if (peer->dev->class == P2P_CLASS_GPU)
			p2p_card_modules_add(arena, peer->dev->fn->vendor, &request.modules);
	request.policy_changes = setup.policy_files.count;
	r = p2p_initramfs_plan_fix(context, &request, &setup.initramfs, err);
	if (r < 0)
		return r;
	if (arena->failed)
		return p2p_fail_memory(err);
	*ret = setup;
	return 0;
}

struct p2p_preparation p2p_prepare_setup_foresee(const struct p2p_prepare_setup *setup,
						 struct p2p_arena *arena,
						 struct p2p_preparation now)
{
	struct p2p_preparation next = { P2P_PREPARE_PENDING };

	if (p2p_prepare_setup_is_empty(setup) && now.state != P2P_PREPARE_PENDING)
		return now;
	EACH(refusal, setup->resizes.refusals)
		P2P_APPEND(arena, next.outcomes, *refusal);
	EACH(refusal, setup->passthrough.refusals)
		P2P_APPEND(arena, next.outcomes, *refusal);
	return next;
}
