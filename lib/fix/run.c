/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <time.h>

#include "fix/run.h"
#include "store/preparation.h"

static void append_files(struct p2p_arena *arena, struct p2p_file_changes *to,
			 struct p2p_file_changes files)
{
	EACH(file, files)
		P2P_APPEND(arena, *to, *file);
}

static struct p2p_fixed_parameter fixed_parameter(const struct p2p_fix_context *context,
						  struct p2p_fixed_parameters earlier,
						  const struct p2p_parameter_change *change)
{
	EACH(parameter, earlier)
		if (streq(parameter->text, change->text) && parameter->removed == change->removed &&
		    streq(parameter->boot_id, context->host->boot_id))
			return *parameter;
	return (struct p2p_fixed_parameter){ change->text, change->removed,
					     p2p_join(context->arena, change->codes, " "),
					     context->host->boot_id, (uint64_t)time(NULL) };
}

/* The record as it will be once the plan has been carried out. */
static struct p2p_fix_record record_plan(const struct p2p_fix_context *context,
					 const struct p2p_fix_record *old,
					 const struct p2p_fix_plan *plan)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_strings changed = {};
	struct p2p_fix_record new = {
		.loader = plan->parameters.count ? context->host->loader : old->loader,
		.enabled_service =
			old->enabled_service || (plan->enables_service && context->runs_tools),
	};

	new.enabled_prepare = old->enabled_prepare;
	append_files(arena, &new.hooks, old->hooks);
	if (plan->prepare) {
		new.enabled_prepare |= plan->prepare->enables_unit && context->runs_tools;
		append_files(arena, &new.hooks, plan->prepare->initramfs.hooks);
	}
	append_files(arena, &new.files, old->files);
	append_files(arena, &new.files, plan->boot.files);
	append_files(arena, &new.files, plan->policy_files);
	EACH(change, plan->parameters) {
		P2P_APPEND(arena, changed, change->text);
		P2P_APPEND(arena, new.parameters,
			   fixed_parameter(context, old->parameters, change));
	}
	EACH(parameter, old->parameters)
		if (!p2p_strings_have(changed, parameter->text))
			P2P_APPEND(arena, new.parameters, *parameter);
	return new;
}

static int open_ports(struct p2p_transaction *t, const struct p2p_fix_plan *plan)
{
	int r = p2p_transaction_write(t, plan->policy_files);
	if (r < 0)
		return r;
	if (plan->starts_service)
		r = p2p_transaction_switch_service(t, "enable");
	if (r < 0 || !plan->policy_files.count)
		return r;

	/* --now leaves alone a daemon that runs already. */
	return t->callbacks->update_ports(t->callbacks->userdata, P2P_PORTS_RELOAD, t->err);
}

/* It follows the policy, of which the initramfs takes a copy. */
static int set_up_prepare(struct p2p_transaction *t, const struct p2p_prepare_setup *setup)
{
	const struct p2p_root *root = t->context->root;

	if (!setup)
		return 0;

	int r = setup->enables_unit ? p2p_transaction_switch_prepare(t, "enable") : 0;
	if (r < 0)
		return r;
	r = p2p_transaction_change_initramfs(t, &setup->initramfs);
	if (r < 0 || !setup->needs_reboot)
		return r;
	r = p2p_prepared_boot_save(root, NULL, t->err);
	if (r < 0)
		return r;

	/* What this boot's run has said no longer holds for the next. */
	return p2p_preparation_save(root, NULL, t->err);
}

static int fail_cleanly(const struct p2p_error *cause, struct p2p_error *err)
{
	return p2p_fail(err, cause->code, "%s; nothing was changed", cause->text);
}

static int fail_halfway(const struct p2p_error *cause, struct p2p_error *err)
{
	return p2p_fail(err, cause->code, "%s; run 'p2pctl fix --undo' to take back what was done",
			cause->text);
}

int p2p_fix_run(const struct p2p_fix_context *context, const struct p2p_fix_callbacks *callbacks,
		const struct p2p_fix_plan *plan, const struct p2p_fix_record *record,
		struct p2p_error *err)
{
	struct p2p_error problem;
	AUTO(p2p_transaction_done) struct p2p_transaction t = { context, callbacks, &problem, -1 };
	struct p2p_fix_record new = record_plan(context, record, plan);

	new.unfinished = true;
	if (p2p_transaction_begin(&t, record) < 0 || p2p_transaction_save(&t, &new) < 0)
		return fail_cleanly(&problem, err);

	if (plan->parameters.count && p2p_transaction_change_boot(&t, &plan->boot) < 0) {
		const struct p2p_error cause = problem;

		if (t.is_dirty || p2p_transaction_save(&t, record) < 0)
			return fail_halfway(&cause, err);
		return fail_cleanly(&cause, err);
	}

	new.unfinished = false;
	if (open_ports(&t, plan) < 0 || set_up_prepare(&t, plan->prepare) < 0 ||
	    p2p_transaction_save(&t, &new) < 0)
		return fail_halfway(&problem, err);
	return 0;
}
