/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/stat.h>

#include "base/number.h"
#include "fix/boot-change.h"
#include "fix/transaction.h"
#include "store/preparation.h"

#define LOCK_TIMEOUT (30 * SECOND)

/* A killed fix of 1.1.0 left copies of generated files, whose kernels may be gone. */
#define BACKUP_SUFFIX ".p2pd-old"

void p2p_transaction_done(struct p2p_transaction *t)
{
	closep(&t->lock);
}

static int fail_on(const struct p2p_transaction *t, int error, const char *path)
{
	return p2p_fail(t->err, error, "%s%s: %s", t->context->root->path, path, strerror(-error));
}

/* Tools inherit the lock, so if we are killed, the next run waits for one that still runs. */
static int take_lock(struct p2p_transaction *t)
{
	t->lock = p2p_root_make_folder(t->context->root, P2P_LIB);
	if (t->lock < 0)
		return fail_on(t, t->lock, P2P_LIB);
	fcntl(t->lock, F_SETFD, 0);
	if (p2p_file_lock(t->lock, LOCK_TIMEOUT) == 0)
		return 0;
	return p2p_fail(t->err, -EBUSY,
			"another 'p2pctl fix', or a tool that it started, is still running");
}

static void drop_leftovers(const struct p2p_fix_context *context, const char *folder)
{
	struct p2p_strings names = {};

	p2p_file_drop_drafts(context->root, folder);
	p2p_root_list(context->root, folder, context->arena, &names);
	EACH(name, names)
		if (streq(strrchr(*name, '.'), BACKUP_SUFFIX))
			p2p_file_replace(context->root,
					 p2p_format(context->arena, "%s/%s", folder, *name), NULL,
					 0);
}

static void drop_drafts(const struct p2p_fix_context *context, struct p2p_file_changes files)
{
	p2p_root_remove_tree(context->root, P2P_DRAFTS);
	p2p_file_drop_drafts(context->root, P2P_LIB);
	EACH(file, files)
		p2p_file_drop_drafts(context->root, p2p_folder_of(context->arena, file->path));
}

int p2p_transaction_begin(struct p2p_transaction *t, const struct p2p_fix_record *record)
{
	struct p2p_fix_record now = {};

	int r = take_lock(t);
	if (r < 0)
		return r;
	r = p2p_fix_record_load(t->context->root, t->context->arena, &now, t->err);
	if (r < 0)
		return r;
	if (now.files.count != record->files.count || now.unfinished != record->unfinished)
		return p2p_fail(t->err, -EBUSY, "another 'p2pctl fix' has run meanwhile");
	drop_drafts(t->context, now.files);
	drop_drafts(t->context, now.hooks);
	return 0;
}

void p2p_fix_tidy(const struct p2p_fix_context *context)
{
	struct p2p_error ignored;
	AUTO(p2p_transaction_done)
	struct p2p_transaction t = { context, .err = &ignored, .lock = -1 };

	if (p2p_root_has(context->root, P2P_LIB))
		p2p_transaction_begin(&t, &(struct p2p_fix_record){});
}

int p2p_transaction_save(struct p2p_transaction *t, const struct p2p_fix_record *record)
{
	if (t->context->arena->failed)
		return p2p_fail_memory(t->err);

	int r = p2p_fix_record_save(t->context->root, record, t->err);
	if (r < 0)
		return r;
	t->callbacks->record_saved(t->callbacks->userdata);
	return 0;
}

static int write_file(const struct p2p_transaction *t, const struct p2p_file_change *file)
{
	const char *text = NULL;

	int r = p2p_fix_read_file(t->context, file->path, &text, t->err);
	if (r < 0 || streq(text, file->after))
		return r;
	if (!streq(text, file->before))
		return p2p_fail(t->err, -EBUSY, "%s%s has been changed meanwhile",
				t->context->root->path, file->path);
	if (file->keeps_time)
		r = p2p_file_replace_keeping_time(t->context->root, file->path, file->after,
						  file->mode);
	else
		r = p2p_file_replace(t->context->root, file->path, file->after, file->mode);
	if (r < 0)
		return fail_on(t, r, file->path);
	t->callbacks->file_written(t->callbacks->userdata, file);
	return 0;
}

int p2p_transaction_write(struct p2p_transaction *t, struct p2p_file_changes files)
{
	EACH(file, files) {
		/* Noted first, since a write can fail after the file has been replaced. */
		P2P_APPEND(t->context->arena, t->written, *file);
		if (t->context->arena->failed)
			return p2p_fail_memory(t->err);

		int r = write_file(t, file);
		if (r == -EBUSY)
			t->written.count--;
		if (r < 0)
			return r;
	}
	return 0;
}

void p2p_transaction_remove_folders(const struct p2p_transaction *t, struct p2p_file_changes files)
{
	struct p2p_arena *arena = t->context->arena;

	EACH(file, files)
		if (file->made_folder)
			rmdir(p2p_format(arena, "%s%s", t->context->root->path,
					 p2p_folder_of(arena, file->path)));
}

static int run_tools(const struct p2p_transaction *t, struct p2p_commands commands)
{
	EACH(command, commands) {
		int r = t->callbacks->run_tool(t->callbacks->userdata, command, t->err);
		if (r < 0)
			return r;
	}
	return 0;
}

static int run_tool(const struct p2p_transaction *t, struct p2p_command command)
{
	return run_tools(t, (struct p2p_commands){ &command, 1 });
}

int p2p_transaction_switch_service(struct p2p_transaction *t, const char *verb)
{
	return run_tool(t,
			P2P_COMMAND(t->context->arena, "systemctl", verb, "--now", "p2pd.service"));
}

int p2p_transaction_switch_prepare(struct p2p_transaction *t, const char *verb)
{
	return run_tool(t, P2P_COMMAND(t->context->arena, "systemctl", verb, P2P_PREPARE_UNIT));
}

static int replace_image(const struct p2p_transaction *t, const struct p2p_initramfs_change *change,
			 const struct p2p_initramfs_image *image)
{
	struct p2p_arena *arena = t->context->arena;
	const char *backup =
		image->keeps_backup ? p2p_format(arena, "%s" P2P_IMAGE_BACKUP, image->name) : NULL;

	int r = run_tool(t, image->command);
	if (r < 0)
		return r;
	r = p2p_initramfs_check_draft(t->context, change, t->err);
	if (r < 0)
		return r;
	r = p2p_file_install(t->context->root, P2P_IMAGE_FOLDER, image->name, backup);
	return r < 0 ? fail_on(t, r, p2p_format(arena, P2P_IMAGE_FOLDER "/%s", image->name)) : 0;
}

int p2p_transaction_change_initramfs(struct p2p_transaction *t,
				     const struct p2p_initramfs_change *change)
{
	int r = p2p_transaction_write(t, change->hooks);

	EACH(image, change->images)
		if (r == 0)
			r = replace_image(t, change, image);
	p2p_file_drop_drafts(t->context->root, P2P_IMAGE_FOLDER);
	t->written = (struct p2p_file_changes){};
	return r;
}

/* A menu may hold the hash of a password, so only root may enter. */
static int make_draft_folder(const struct p2p_transaction *t)
{
	AUTO(closep) int folder = p2p_root_make_folder(t->context->root, P2P_DRAFTS);

	if (folder < 0)
		return fail_on(t, folder, P2P_DRAFTS);
	return fchmod(folder, 0700) < 0 ? fail_on(t, -errno, P2P_DRAFTS) : 0;
}

static int generate(struct p2p_transaction *t, const struct p2p_boot_change *change)
{
	struct p2p_file_changes generated = {};

	if (!t->context->runs_tools)
		return run_tools(t, change->commands);

	int r = make_draft_folder(t);
	if (r < 0)
		return r;
	r = run_tools(t, change->commands);
	if (r < 0)
		return r;
	r = change->loader->drafter->read(t->context, change, &generated, t->err);
	if (r < 0)
		return r;
	return p2p_transaction_write(t, generated);
}

static int change_boot(struct p2p_transaction *t, const struct p2p_boot_change *change)
{
	EACH(entry, change->menu)
		if (entry->file)
			drop_leftovers(t->context, p2p_folder_of(t->context->arena, entry->file));

	int r = p2p_transaction_write(t, change->files);
	if (r < 0)
		return r;
	if (change->commands.count)
		r = generate(t, change);
	if (r < 0 || !t->context->runs_tools)
		return r;
	return p2p_boot_change_read_back(t->context, change, t->err);
}

/* Newest first, so that the fallback entry is the last to go. */
static int roll_back(const struct p2p_transaction *t)
{
	int r = 0;

	for (size_t i = t->written.count; r == 0 && i-- > 0;) {
		struct p2p_file_change reverse = t->written.items[i];

		reverse.before = t->written.items[i].after;
		reverse.after = t->written.items[i].before;
		r = write_file(t, &reverse);
	}
	p2p_transaction_remove_folders(t, t->written);
	return r;
}

int p2p_transaction_change_boot(struct p2p_transaction *t, const struct p2p_boot_change *change)
{
	int r = change_boot(t, change);

	p2p_root_remove_tree(t->context->root, P2P_DRAFTS);
	if (r < 0) {
		const struct p2p_error cause = *t->err;

		/* Another program's entry may have our settings, and so needs the fallback. */
		t->is_dirty = p2p_boot_change_is_overtaken(t->context, change, t->written);
		if (!t->is_dirty)
			t->is_dirty = roll_back(t) < 0;
		*t->err = cause;
	}
	t->written = (struct p2p_file_changes){};
	return r;
}
