/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * systemd-boot, with entries that kernel-install makes from /etc/kernel/cmdline. That tool copies
 * kernels too, and not atomically. So it is given a draft of the boot partition, from which only
 * the entries are taken.
 */

#include <sys/stat.h>

#include "fix/kernel-cmdline.h"
#include "fix/systemd-boot-menu.h"
#include "fix/systemd-boot.h"

/* The keys that name a file on the partition. */
static const char *const image_keys[] = { "linux", "initrd", "devicetree" };

static bool is_same_file(const struct p2p_root *root, const char *a, const char *b)
{
	AUTO(closep) int first = p2p_root_open(root, a, O_RDONLY);
	AUTO(closep) int second = p2p_root_open(root, b, O_RDONLY);
	char one[65536], other[sizeof(one)];

	for (;;) {
		ssize_t size = read(first, one, sizeof(one));

		if (size < 0 || read(second, other, sizeof(other)) != size ||
		    memcmp(one, other, (size_t)size) != 0)
			return false;
		if (size == 0)
			return true;
	}
}

static const char *version_of(const struct p2p_fix_context *context,
			      const struct p2p_boot_entry *entry)
{
	if (!entry->text)
		return context->host->kernel ?: "VERSION";
	return p2p_bls_value(context->arena, entry->text, "version");
}

static struct p2p_strings install_command(const struct p2p_fix_context *context,
					  const struct p2p_boot_entry *entry)
{
	const char *version = version_of(context, entry);
	const char *const arguments[] = {
		"kernel-install",
		"add",
		version,
		p2p_installed_kernel(context, version)
			?: p2p_format(context->arena, "/boot/vmlinuz-%s", version),
		p2p_installed_initrd(context, version),
	};
	struct p2p_strings argv = {};

	for (size_t i = 0; i < ELEMENTS(arguments) && arguments[i]; i++)
		P2P_APPEND(context->arena, argv, arguments[i]);
	return argv;
}

/*
 * Whether the tool is run for this entry. A new kernel gets the settings of its day, so an older
 * one's entry may have another line than the default's, which it would lose.
 */
static bool is_regenerated(const struct p2p_fix_context *context,
			   const struct p2p_boot_change *change, const struct p2p_boot_entry *entry)
{
	struct p2p_arena *arena = context->arena;

	if (entry->file && !p2p_installed_kernel(context, version_of(context, entry)))
		return false;
	return p2p_strings_equal(p2p_cmdline_settings(arena, entry->line),
				 p2p_cmdline_settings(arena, change->menu.items[0].line));
}

static off_t size_of(const struct p2p_root *root, const char *path)
{
	AUTO(closep) int fd = p2p_root_open(root, path, O_PATH);
	struct stat st;

	return fstat(fd, &st) == 0 ? st.st_size : 0;
}

static int check_copy(const struct p2p_fix_context *context, const struct p2p_boot_entry *entry,
		      const char *source, const char *image, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *copy = p2p_format(arena, "%s%s", p2p_bls_partition(arena, entry), image);

	if (is_same_file(context->root, source, copy))
		return 0;
	if (size_of(context->root, copy) < size_of(context->root, source))
		return p2p_fail(
			err, -ESTALE,
			"%s is not a whole copy of %s, and may not boot; run '%s' before you reboot",
			copy, source, p2p_join(arena, install_command(context, entry), " "));
	return p2p_fail(
		err, -ESTALE,
		"%s is not a plain copy of %s, so kernel-install cannot make its entry again; it may have been signed in place",
		copy, source);
}

/* Fails early if kernel-install would not give the entry the kernel and initrd that it has now. */
static int check_images(const struct p2p_fix_context *context, const struct p2p_boot_entry *entry,
			struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *version = version_of(context, entry);
	const char *source = p2p_installed_initrd(context, version);
	struct p2p_strings initrds = p2p_bls_values(arena, entry->text, "initrd");

	if (initrds.count && !source)
		return p2p_fail(
			err, -ESTALE,
			"/boot has no initrd for %s, so kernel-install would rebuild the one that %s and the fallback entry boot",
			version, entry->name);
	EACH(initrd, initrds) {
		if (!streq(basename(*initrd), basename(source)))
			continue;

		int r = check_copy(context, entry, source, *initrd, err);
		if (r < 0)
			return r;
	}
	return check_copy(context, entry, p2p_installed_kernel(context, version),
			  p2p_bls_value(arena, entry->text, "linux"), err);
}

/* kernel-install infers the layout from a folder with the name that entries begin with. */
static const char *entry_token(const struct p2p_fix_context *context,
			       const struct p2p_boot_entry *entry)
{
	const char *id = p2p_bls_id(context->arena, entry->name);
	size_t length = strlen(id) - strlen(version_of(context, entry)) - strlen("-.conf");

	return p2p_format(context->arena, "%.*s", (int)length, id);
}

static int plan_commands(const struct p2p_fix_context *context, struct p2p_boot_change *change,
			 struct p2p_error *err)
{
	EACH(entry, change->menu) {
		if (!is_regenerated(context, change, entry))
			continue;
		P2P_APPEND(context->arena, change->commands,
			   (struct p2p_command){ install_command(context, entry),
						 "BOOT_ROOT=" P2P_DRAFTS });
		if (!entry->file)
			continue;
		P2P_APPEND(context->arena, change->draft_folders, entry_token(context, entry));

		int r = check_images(context, entry, err);
		if (r < 0)
			return r;
	}
	return 0;
}

static const char *lines_for_key(struct p2p_arena *arena, const char *text, const char *key)
{
	struct p2p_strings values = p2p_bls_values(arena, text, key);
	const char *lines = "";

	EACH(value, values)
		lines = p2p_format(arena, "%s%s %s\n", lines, key, *value);
	return lines;
}

static const char *options_before_fixes(const struct p2p_fix_context *context,
					const struct p2p_boot_entry *entry)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_edit edit = p2p_edit_against_fixes(arena, context->fixed, entry->line);

	if (p2p_edit_is_empty(&edit))
		return lines_for_key(arena, entry->text, "options");
	return p2p_format(arena, "options %s\n",
			  p2p_join(arena, p2p_edit_apply(arena, &edit, entry->line), " "));
}

/* With no sort key it comes after every entry that has one, and so is never the default. */
static int plan_fallback(const struct p2p_fix_context *context, struct p2p_boot_change *change,
			 struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const struct p2p_boot_entry *entry = change->menu.items;
	const char *text = P2P_WRITTEN_BY_FIX "title " P2P_FALLBACK_TITLE "\n";

	if (!p2p_bls_values(arena, entry->text, "sort-key").count)
		return p2p_fail(
			err, -EOPNOTSUPP,
			"%s has no sort-key, as before systemd 251, so an entry with the old line could become the default",
			entry->file);

	for (size_t i = 0; i < ELEMENTS(image_keys); i++)
		text = p2p_format(arena, "%s%s", text,
				  lines_for_key(arena, entry->text, image_keys[i]));
	text = p2p_format(arena, "%s%s", text, options_before_fixes(context, entry));

	const char *path = p2p_format(arena, "%s/loader/entries/" P2P_FALLBACK_FILE,
				      p2p_bls_partition(arena, entry));
	return p2p_file_change_plan(context,
				    (struct p2p_file_change){ path, .after = text, .mode = 0644,
							      .makes_fallback = true },
				    &change->settings, err);
}

/* /etc/kernel/cmdline holds the whole line, so a new file starts from the default entry's line. */
static const char *default_line(struct p2p_arena *arena, const struct p2p_boot_change *change)
{
	return p2p_format(arena, "%s\n", p2p_cmdline_text(arena, change->menu.items[0].line));
}

static int plan_fix(const struct p2p_fix_context *context, struct p2p_boot_change *change,
		    struct p2p_error *err)
{
	const struct p2p_boot_entry *entry = change->menu.items;
	struct p2p_file_change file = { P2P_KERNEL_CMDLINE, .mode = 0644 };
	const char *text = NULL;

	if (!is_regenerated(context, change, entry))
		return p2p_fail(err, -ENOENT,
				"the kernel of the default entry, %s, is no longer installed",
				entry->name);

	int r = plan_commands(context, change, err);
	if (r < 0)
		return r;
	if (entry->file)
		r = plan_fallback(context, change, err);
	if (r < 0)
		return r;
	r = p2p_fix_read_file(context, P2P_KERNEL_CMDLINE, &text, err);
	if (r < 0)
		return r;

	if (p2p_text_is_blank(text))
		file.stand_in = default_line(context->arena, change);
	file.after = p2p_kernel_cmdline_edit(context->arena, file.stand_in ?: text, change->goal);
	return p2p_file_change_plan(context, file, &change->settings, err);
}

/* Takes the fixes' changes to /etc/kernel/cmdline out of any text of that form. */
static const char *without_fixes(struct p2p_arena *arena, struct p2p_file_changes made,
				 const char *text)
{
	for (size_t i = made.count; i-- > 0;) {
		const struct p2p_file_change *file = &made.items[i];

		if (streq(file->path, P2P_KERNEL_CMDLINE))
			text = p2p_kernel_cmdline_revert(
				arena, text, file->stand_in ?: file->before ?: "", file->after);
	}
	return text;
}

static bool shows_fixes(struct p2p_arena *arena, struct p2p_file_changes made,
			struct p2p_cmdline line)
{
	const char *text = p2p_cmdline_text(arena, line);

	return !streq(without_fixes(arena, made, text), text);
}

/*
 * With no file, kernel-install takes the running line. So a file that a fix created goes only after
 * the tool has run, and only if that line would not bring the fix back.
 */
static void plan_cmdline_removal(const struct p2p_fix_context *context,
				 struct p2p_file_changes made, const char *text,
				 struct p2p_boot_change *change)
{
	struct p2p_arena *arena = context->arena;

	if (shows_fixes(arena, made, p2p_cmdline_parse(arena, context->host->cmdline)))
		return;
	EACH(file, made)
		if (streq(file->stand_in, text)) {
			P2P_APPEND(arena, change->cleanup,
				   (struct p2p_file_change){ P2P_KERNEL_CMDLINE, text, file->before,
							     .mode = file->mode });
			return;
		}
}

static int plan_cmdline_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
			     struct p2p_boot_change *change, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	bool default_shows_fixes = shows_fixes(arena, made, change->menu.items[0].line);
	const char *text = NULL;

	int r = p2p_fix_read_file(context, P2P_KERNEL_CMDLINE, &text, err);
	if (r < 0 || (p2p_text_is_blank(text) && !default_shows_fixes))
		return r;

	text = without_fixes(arena, made,
			     p2p_text_is_blank(text) ? default_line(arena, change) : text);
	r = p2p_file_change_plan(
		context,
		(struct p2p_file_change){ P2P_KERNEL_CMDLINE, .after = text, .mode = 0644 },
		&change->settings, err);
	if (r < 0)
		return r;
	plan_cmdline_removal(context, made, text, change);

	/* Where tools are only named, no entry ever shows a fix, and the settings must tell. */
	if (!default_shows_fixes && (context->runs_tools || !change->settings.count))
		return 0;
	return plan_commands(context, change, err);
}

/* For an entry that the tool is not run for. */
static int plan_options_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
			     const struct p2p_boot_entry *entry, struct p2p_boot_change *change,
			     struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;

	if (!entry->file)
		return 0;

	struct p2p_strings lines = p2p_split(arena, entry->text, '\n');
	EACH(line, lines) {
		const char *options = p2p_bls_value(arena, *line, "options");
		const char *reverted = without_fixes(arena, made, options);

		if (options[0] && !streq(reverted, options))
			*line = p2p_format(arena, "options    %s", reverted);
	}
	return p2p_file_change_plan(
		context,
		(struct p2p_file_change){ entry->file, .after = p2p_join(arena, lines, "\n") },
		&change->cleanup, err);
}

static int plan_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
		     struct p2p_boot_change *change, struct p2p_error *err)
{
	struct p2p_strings paths = p2p_file_changes_paths(context->arena, made);

	int r = plan_cmdline_undo(context, made, change, err);
	EACH(entry, change->menu)
		if (r == 0 && !(change->commands.count && is_regenerated(context, change, entry)))
			r = plan_options_undo(context, made, entry, change, err);
	EACH(path, paths)
		if (r == 0 && !streq(*path, P2P_KERNEL_CMDLINE))
			r = p2p_file_revert_plan(context, made, *path, &change->cleanup, err);
	return r;
}

/* kernel-install writes paths relative to the file system, so a draft's include its folder. */
static const char *without_draft_folder(struct p2p_arena *arena, const char *text)
{
	struct p2p_strings lines = p2p_split(arena, text, '\n');

	EACH(line, lines) {
		const char *folder = strstr(*line, "/" P2P_DRAFTS_NAME "/");

		if (folder)
			*line = p2p_format(arena, "%.*s%s", (int)strcspn(*line, "/"), *line,
					   folder + strlen("/" P2P_DRAFTS_NAME));
	}
	return p2p_join(arena, lines, "\n");
}

/* With /etc/kernel/tries the draft has a new boot counter. The entry keeps the name that it has. */
static int read_draft(const struct p2p_fix_context *context, const struct p2p_boot_entry *entry,
		      const char **ret_text, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_strings names = {};
	const char *text = NULL;

	p2p_root_list(context->root, P2P_DRAFTS "/loader/entries", arena, &names);
	EACH(name, names) {
		if (!streq(p2p_bls_id(arena, *name), p2p_bls_id(arena, entry->name)))
			continue;

		int r = p2p_fix_read_file(context,
					  p2p_format(arena, P2P_DRAFTS "/loader/entries/%s", *name),
					  &text, err);
		if (r < 0)
			return r;
	}
	if (!text)
		return p2p_fail(err, -ENOENT, "kernel-install no longer makes the entry %s",
				entry->name);
	*ret_text = without_draft_folder(arena, text);
	return 0;
}

/* The first line of `text` that `other` lacks, or NULL. The title and the options may differ. */
static const char *extra_line(struct p2p_arena *arena, const char *text, const char *other)
{
	struct p2p_strings lines = p2p_split(arena, text, '\n');

	EACH(line, lines) {
		const char *trimmed = p2p_text_trim((char *)*line);
		const char *key = p2p_format(arena, "%.*s", (int)strcspn(trimmed, " \t"), trimmed);

		if (!key[0] || key[0] == '#' || streq(key, "title") || streq(key, "options"))
			continue;

		const char *value = p2p_bls_value(arena, trimmed, key);
		if (!p2p_strings_have(p2p_bls_values(arena, other, key), value))
			return p2p_format(arena, "%s %s", key, value);
	}
	return NULL;
}

static int check_draft(const struct p2p_fix_context *context, const struct p2p_boot_change *change,
		       const struct p2p_boot_entry *entry, const char *draft, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *lost = extra_line(arena, entry->text, draft);
	const char *gained = extra_line(arena, draft, entry->text);

	if (lost || gained)
		return p2p_fail(err, -ESTALE, "%s would %s the line '%s'", entry->name,
				lost ? "lose" : "also get", lost ?: gained);
	for (size_t i = 0; i < ELEMENTS(image_keys); i++) {
		struct p2p_strings images = p2p_bls_values(arena, draft, image_keys[i]);

		EACH(image, images) {
			const char *path =
				p2p_format(arena, "%s%s", p2p_bls_partition(arena, entry), *image);

			if (!is_same_file(context->root, path,
					  p2p_format(arena, P2P_DRAFTS "%s", *image)))
				return p2p_fail(
					err, -EOPNOTSUPP,
					"kernel-install would rebuild %s, which the fallback entry boots too",
					path);
		}
	}
	return p2p_boot_change_check_line(
		arena, change, entry,
		p2p_cmdline_parse(arena, p2p_bls_value(arena, draft, "options")), err);
}

static int read_drafts(const struct p2p_fix_context *context, const struct p2p_boot_change *change,
		       struct p2p_file_changes *ret, struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_file_changes files = {};

	EACH(entry, change->menu) {
		const char *draft = NULL;

		if (!is_regenerated(context, change, entry))
			continue;

		int r = read_draft(context, entry, &draft, err);
		if (r == 0)
			r = check_draft(context, change, entry, draft, err);
		if (r == -ESTALE)
			return p2p_fail_stale_settings(
				p2p_join(arena, install_command(context, entry), " "), err);
		if (r == 0)
			r = p2p_boot_entry_plan_text(context, entry, draft, &files, err);
		if (r < 0)
			return r;
	}
	*ret = files;
	return 0;
}

const struct p2p_loader_type p2p_loader_systemd_boot = {
	.fallback_keys =
		"hold Space as the machine starts, and choose '" P2P_FALLBACK_TITLE "' in the menu",
	.read_menu = p2p_systemd_boot_read_menu,
	.plan_fix = plan_fix,
	.plan_undo = plan_undo,
	.read_drafts = read_drafts,
};
