/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "fix/undo.h"
#include "fix/boot-change.h"
#include "store/preparation.h"

static bool is_policy_file(const char *path)
{
	return startswith(path, "/etc/p2pd/");
}

static struct p2p_file_changes select_files(struct p2p_arena *arena, struct p2p_file_changes files,
					    bool policy)
{
	struct p2p_file_changes selected = {};

	EACH(file, files)
		if (is_policy_file(file->path) == policy)
			P2P_APPEND(arena, selected, *file);
	return selected;
}

static void add_obstacle(struct p2p_arena *arena, struct p2p_strings *obstacles,
			 const struct p2p_error *err)
{
	P2P_APPEND(arena, *obstacles, p2p_format(arena, "%s", err->text));
}

struct p2p_undo_plan p2p_undo_plan_make(const struct p2p_fix_context *context,
					const struct p2p_fix_record *record)
{
	struct p2p_arena *arena = context->arena;
	const struct p2p_loader_type *loader = p2p_loader_type_of(record->loader);
	struct p2p_file_changes boot_files = select_files(arena, record->files, false);
	struct p2p_strings paths =
		p2p_file_changes_paths(arena, select_files(arena, record->files, true));
	struct p2p_undo_plan plan = { *record };
	struct p2p_error err;

	if (loader &&
	    p2p_boot_change_plan_undo(context, loader, record, boot_files, &plan.boot, &err) < 0)
		add_obstacle(arena, &plan.obstacles, &err);
	else if (!loader && (record->loader || boot_files.count))
		P2P_APPEND(arena, plan.obstacles,
			   "the record names no boot loader that this release can change");

	if (p2p_initramfs_plan_undo(context, record->hooks, &plan.initramfs, &err) < 0)
		add_obstacle(arena, &plan.obstacles, &err);

	EACH(path, paths) {
		if (p2p_file_revert_plan(context, record->files, *path, &plan.policy_files, &err) ==
		    0)
			continue;
		add_obstacle(arena, &plan.obstacles, &err);
		P2P_APPEND(arena, plan.edited_policy_files, *path);
	}
	return plan;
}

static int undo_boot(struct p2p_transaction *t, const struct p2p_undo_plan *plan,
		     struct p2p_fix_record *left)
{
	int r = p2p_transaction_change_boot(t, &plan->boot);
	if (r < 0)
		return r;
	left->files = select_files(t->context->arena, left->files, true);
	left->parameters = (struct p2p_fixed_parameters){};
	left->loader = P2P_LOADER_NOT_SEEN;
	return 0;
}

static int undo_initramfs(struct p2p_transaction *t, const struct p2p_undo_plan *plan,
			  struct p2p_fix_record *left)
{
	if (!left->hooks.count || !plan->initramfs.is_undo)
		return 0;

	int r = p2p_transaction_change_initramfs(t, &plan->initramfs);
	if (r < 0)
		return r;
	p2p_transaction_remove_folders(t, left->hooks);
	left->hooks = (struct p2p_file_changes){};
	return 0;
}

static int undo_prepare(struct p2p_transaction *t, struct p2p_fix_record *left)
{
	if (!left->enabled_prepare)
		return 0;

	int r = t->context->lacks_service ? 0 : p2p_transaction_switch_prepare(t, "disable");
	if (r < 0)
		return r;
	r = p2p_prepared_boot_save(t->context->root, NULL, t->err);
	if (r < 0)
		return r;
	left->enabled_prepare = false;
	return 0;
}

static int undo_ports(struct p2p_transaction *t, const struct p2p_undo_plan *plan,
		      struct p2p_fix_record *left)
{
	enum p2p_ports_request request =
		left->enabled_service ? P2P_PORTS_RESTORE : P2P_PORTS_PRUNE;
	struct p2p_file_changes kept = {};

	EACH(file, left->files)
		if (!is_policy_file(file->path) ||
		    p2p_strings_have(plan->edited_policy_files, file->path))
			P2P_APPEND(t->context->arena, kept, *file);
	if (kept.count == left->files.count && !left->enabled_service)
		return 0;

	int r = p2p_transaction_write(t, plan->policy_files);
	if (r < 0)
		return r;
	if (left->enabled_service && !t->context->lacks_service)
		r = p2p_transaction_switch_service(t, "disable");
	if (r < 0)
		return r;
	r = t->callbacks->update_ports(t->callbacks->userdata, request, t->err);
	if (r < 0)
		return r;
	left->files = kept;
	left->enabled_service = false;
	return 0;
}

struct p2p_strings p2p_undo_run(const struct p2p_fix_context *context,
				const struct p2p_fix_callbacks *callbacks,
				const struct p2p_undo_plan *plan)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_error err;
	AUTO(p2p_transaction_done) struct p2p_transaction t = { context, callbacks, &err, -1 };
	struct p2p_fix_record left = plan->record;
	struct p2p_strings obstacles = {};

	EACH(obstacle, plan->obstacles)
		P2P_APPEND(arena, obstacles, *obstacle);
	if (p2p_transaction_begin(&t, &plan->record) < 0) {
		add_obstacle(arena, &obstacles, &err);
		return obstacles;
	}

	/* A full disk may prevent saving the record, and must not prevent the undo. */
	left.unfinished = true;
	p2p_transaction_save(&t, &left);

	left.unfinished = plan->record.unfinished;
	if (plan->boot.loader && undo_boot(&t, plan, &left) < 0) {
		add_obstacle(arena, &obstacles, &err);
		left.unfinished |= t.is_dirty;
	} else if (undo_prepare(&t, &left) < 0 || undo_ports(&t, plan, &left) < 0 ||
		   undo_initramfs(&t, plan, &left) < 0) {
		add_obstacle(arena, &obstacles, &err);
		left.unfinished = true;
	}
	p2p_transaction_remove_folders(&t, plan->record.files);
	if (p2p_transaction_save(&t, &left) < 0)
		add_obstacle(arena, &obstacles, &err);
	return obstacles;
}

struct p2p_strings p2p_undo_remaining_parameters(const struct p2p_fix_context *context,
						 const struct p2p_undo_plan *plan)
{
	struct p2p_boot_menu menu = {};
	struct p2p_error ignored;

	if (context->runs_tools && plan->boot.loader)
		plan->boot.loader->read_menu(context, &menu, &ignored);
	if (!menu.count)
		return (struct p2p_strings){};

	struct p2p_edit edit =
		p2p_edit_against_fixes(context->arena, plan->record.parameters, menu.items[0].line);
	return p2p_edit_removed(context->arena, &edit);
}
