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

static struct p2p_strings modules_in_the_way(const struct p2p_prepare_inputs *in,
					     const struct p2p_resize_plan *resizes)
{
	struct p2p_strings modules = {};

	EACH(peer, in->peers.active)
		if (peer->dev->class == P2P_CLASS_GPU)
			p2p_modules_add(in->arena, peer->dev->fn->vendor, peer->dev->fn->device,
					&modules);
	EACH(job, *resizes)
		p2p_resize_add_modules(in->arena, job, &modules);
	return modules;
}

/* An image that is only brought up to date changes nothing for a machine that is cured. */
static bool needs_reboot(const struct p2p_prepare_setup *setup)
{
	bool is_cured = !setup->resizes.count && !setup->passthrough.count;

	if (setup->initramfs.images.count && !is_cured)
		return true;
	return setup->policy_files.count || setup->enables_unit || setup->tries_again ||
	       setup->initramfs.hooks.count;
}

int p2p_prepare_setup_plan(const struct p2p_fix_context *context,
			   const struct p2p_prepare_inputs *in, const char *data_folder,
			   struct p2p_prepare_setup *ret, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const struct p2p_file_change drop_in = { DROP_IN, .after = drop_in_for(arena, in->policy),
						 .mode = 0644 };
	struct p2p_prepare_setup setup = {
		.resizes = p2p_resize_plan_make(in),
		.passthrough = p2p_passthrough_plan_make(in),
		.enables_unit = !p2p_unit_is_enabled(context->root, P2P_PREPARE_UNIT),
		.tries_again = has_given_up(context),
	};

	if (!p2p_policy_prepares(in->policy))
		return p2p_fail(
			err, -EINVAL,
			"the policy's 'prepare' turns both passthrough and bars off; 'p2pctl fix --undo' takes p2pd-prepare away, from the initramfs too");

	int r = p2p_file_change_plan(context, drop_in, &setup.policy_files, err);
	if (r < 0)
		return r;
	r = p2p_initramfs_plan_fix(context, modules_in_the_way(in, &setup.resizes), data_folder,
				   &setup.initramfs, err);
	if (r < 0)
		return r;
	setup.needs_reboot = needs_reboot(&setup);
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

	if (!setup->needs_reboot && now.state != P2P_PREPARE_PENDING)
		return now;
	EACH(refusal, setup->resizes.refusals)
		P2P_APPEND(arena, next.outcomes, *refusal);
	EACH(refusal, setup->passthrough.refusals)
		P2P_APPEND(arena, next.outcomes, *refusal);
	return next;
}
