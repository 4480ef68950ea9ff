/* SPDX-License-Identifier: GPL-2.0-or-later */

/* GRUB as Debian sets it up. The admin's files are never edited: a drop-in changes their result. */

#include "fix/grub.h"
#include "cmdline/quote.h"
#include "fix/grub-menu.h"

#define CONFIG "/boot/grub/grub.cfg"
#define DRAFT P2P_DRAFTS "/grub.cfg"
#define MENU_SCRIPT "/etc/grub.d/42_p2pd"

static const char drop_in_heading[] =
	P2P_WRITTEN_BY_FIX "\n"
			   "# For " MENU_SCRIPT ", whose entries boot without what follows.\n"
			   "export P2PD_CMDLINE=\"${GRUB_CMDLINE_LINUX-}\"\n"
			   "export P2PD_CMDLINE_DEFAULT=\"${GRUB_CMDLINE_LINUX_DEFAULT-}\"\n";

static const char replace_function[] =
	"\n"
	"# p2pd_replace LINE OLD NEW: prints the line with each word OLD as NEW.\n"
	"p2pd_replace() (\n"
	"\tline=\" $1 \" result=\n"
	"\twhile [ \"${line#*\" $2 \"}\" != \"$line\" ]; do\n"
	"\t\tresult=\"$result${line%%\" $2 \"*}${3:+ $3}\"\n"
	"\t\tline=\" ${line#*\" $2 \"}\"\n"
	"\tdone\n"
	"\tresult=\"$result${line% }\"\n"
	"\tprintf %s \"${result# }\"\n"
	")\n";

/* The distribution's own script makes the entries, so that they follow the kernels. */
static const char menu_script[] =
	"#!/bin/sh\n" P2P_WRITTEN_BY_FIX "set -e\n"
	"[ \"${P2PD_CMDLINE+set}\" ] || exit 0\n"
	"export GRUB_CMDLINE_LINUX=\"$P2PD_CMDLINE\" GRUB_CMDLINE_LINUX_DEFAULT=\"$P2PD_CMDLINE_DEFAULT\"\n"
	"export GRUB_DISABLE_SUBMENU=y GRUB_DISABLE_RECOVERY=true GRUB_SAVEDEFAULT=false\n"
	"\n"
	"# With a timeout of 0, GRUB reads a key once or never. Wait for one, and show nothing.\n"
	"echo 'if [ \"$timeout\" = 0 ]; then set timeout_style=hidden; set timeout=2; fi'\n"
	"echo \"submenu '" P2P_FALLBACK_TITLE "' --id " P2P_FALLBACK " {\"\n"
	"echo true\n"
	"for script in /etc/grub.d/10_linux /etc/grub.d/10_linux_zfs; do\n"
	"\t[ -x \"$script\" ] || continue\n"
	"\tentries=$(\"$script\")\n"
	"\t# GRUB allows no function inside a menu, and these are defined already.\n"
	"\tprintf '%s\\n' \"$entries\" | sed '/^function .* {$/,/^}$/d'\n"
	"done\n"
	"echo '}'\n";

/* update-grub passes the option on to grub-mkconfig, after its own. */
static struct p2p_command draft_command(void)
{
	static const char *argv[] = { "update-grub", "-o", DRAFT };

	return (struct p2p_command){ { argv, ELEMENTS(argv) } };
}

static const char *default_path(const struct p2p_fix_context *context, const char *config)
{
	const char *environment = NULL;
	struct p2p_error ignored;

	/* A missing grubenv is no error, for GRUB either. */
	p2p_fix_read_file(context, "/boot/grub/grubenv", &environment, &ignored);
	return p2p_grub_default(context->arena, config, environment);
}

/* GRUB takes the first entry if it cannot find the default. */
static struct p2p_grub_entry find_default(const struct p2p_fix_context *context, const char *config)
{
	struct p2p_grub_entry entry;

	if (!p2p_grub_find(context->arena, config, default_path(context, config), &entry))
		p2p_grub_find(context->arena, config, "0", &entry);
	return entry;
}

static bool has_fallback(struct p2p_arena *arena, const char *config)
{
	struct p2p_grub_entry fallback;

	return p2p_grub_find(arena, config, P2P_FALLBACK ">0", &fallback) && fallback.kernel;
}

static bool defaults_to_fallback(const struct p2p_fix_context *context, const char *config)
{
	return startswith(default_path(context, config), P2P_FALLBACK) &&
	       has_fallback(context->arena, config);
}

static struct p2p_boot_menu parse_menu(const struct p2p_fix_context *context, const char *config)
{
	struct p2p_arena *arena = context->arena;
	struct p2p_grub_entry found = find_default(context, config);
	struct p2p_boot_menu menu = { .has_fallback = has_fallback(arena, config) };
	const struct p2p_boot_entry entry = {
		.name = "GRUB's default entry",
		.file = CONFIG,
		.text = config,
		.line = p2p_cmdline_parse(arena, p2p_join(arena, found.parameters, " ")),
		.spellings = found.spellings,
		.loader_bytes = strlen("BOOT_IMAGE= ") + strlen(found.kernel ?: ""),
	};

	if (!found.kernel)
		menu.obstacle = "the default entry in " CONFIG " does not boot Linux itself";
	else if (found.is_cut)
		menu.obstacle = "a bare ; cuts the kernel's line short in " CONFIG
				"; write it as \\; in GRUB's settings, and run update-grub";
	else if (entry.line.count != entry.spellings.count)
		menu.obstacle =
			"the kernel and GRUB would split the line in " CONFIG " differently";
	else if (defaults_to_fallback(context, config))
		menu.obstacle = "GRUB's default is the fallback entry, '" P2P_FALLBACK_TITLE
				"'; run 'grub-set-default 0'";
	P2P_APPEND(arena, menu, entry);
	return menu;
}

static int read_menu(const struct p2p_fix_context *context, struct p2p_boot_menu *ret,
		     struct p2p_error *err)
{
	struct p2p_boot_menu menu = {};
	const char *config = NULL;

	int r = p2p_fix_read_file(context, CONFIG, &config, err);
	if (r < 0)
		return r;
	if (config)
		menu = parse_menu(context, config);
	else if (!context->runs_tools)
		P2P_APPEND(context->arena, menu, p2p_boot_entry_from_running(context));
	else
		return p2p_fail(err, -ENOENT, "there is no " CONFIG "; is /boot mounted?");
	*ret = menu;
	return 0;
}

static const char *spell(struct p2p_arena *arena, struct p2p_strings parameters)
{
	struct p2p_strings spellings = {};

	EACH(parameter, parameters)
		P2P_APPEND(arena, spellings, p2p_quote_for_grub(arena, *parameter));
	return p2p_join(arena, spellings, " ");
}

/* _DEFAULT comes last on the line, and is left out of the recovery entries. */
const char *p2p_grub_addition(struct p2p_arena *arena, struct p2p_strings parameters)
{
	return p2p_format(arena, "GRUB_CMDLINE_LINUX_DEFAULT=\"${GRUB_CMDLINE_LINUX_DEFAULT-} %s\"",
			  p2p_escape_for_shell(arena, spell(arena, parameters)));
}

static void add_replacement(struct p2p_arena *arena, struct p2p_strings *lines, const char *old,
			    const char *new)
{
	static const char *const variables[] = { "GRUB_CMDLINE_LINUX",
						 "GRUB_CMDLINE_LINUX_DEFAULT" };

	for (size_t i = 0; i < ELEMENTS(variables); i++)
		P2P_APPEND(arena, *lines,
			   p2p_format(arena, "%s=$(p2pd_replace \"${%s-}\" %s %s)", variables[i],
				      variables[i], p2p_quote_for_shell(arena, old),
				      p2p_quote_for_shell(arena, new)));
}

static const char *assignments_for(struct p2p_arena *arena, const struct p2p_edit *edit,
				   const struct p2p_boot_entry *entry)
{
	struct p2p_strings lines = {};
	bool has_dashes = false;

	for (size_t i = 0; i < MIN(entry->line.count, entry->spellings.count); i++) {
		const struct p2p_parameter *parameter = &entry->line.items[i];
		const char *edited = p2p_edit_parameter(arena, edit, parameter);

		has_dashes |= parameter->for_init;
		if (!streq(edited, parameter->text))
			add_replacement(arena, &lines, entry->spellings.items[i],
					p2p_quote_for_grub(arena, edited ?: ""));
	}
	if (edit->add.count && has_dashes)
		add_replacement(arena, &lines, "--",
				p2p_format(arena, "%s --", spell(arena, edit->add)));
	else if (edit->add.count)
		P2P_APPEND(arena, lines, p2p_grub_addition(arena, edit->add));
	return p2p_format(arena, "\n%s\n", p2p_join(arena, lines, "\n"));
}

static int plan_fix(const struct p2p_fix_context *context, struct p2p_boot_change *change,
		    struct p2p_error *err)
{
	struct p2p_arena *arena = context->arena;
	const char *assignments = assignments_for(arena, &change->edit, change->menu.items);
	const char *text = NULL;

	int r = p2p_fix_read_file(context, P2P_GRUB_DROP_IN, &text, err);
	if (r < 0)
		return r;
	if (!text || !strstr(text, drop_in_heading))
		text = p2p_format(arena, "%s%s%s", text ?: "", text ? "\n" : "", drop_in_heading);
	if (strstr(assignments, "p2pd_replace") && !strstr(text, replace_function))
		text = p2p_format(arena, "%s%s", text, replace_function);
	if (!strstr(text, assignments))
		text = p2p_format(arena, "%s%s", text, assignments);
	P2P_APPEND(arena, change->commands, draft_command());

	/* The script comes first, so that no menu is ever made without the fallback entry. */
	r = p2p_file_change_plan(context,
				 (struct p2p_file_change){ MENU_SCRIPT, .after = menu_script,
							   .mode = 0755, .makes_fallback = true },
				 &change->settings, err);
	if (r < 0)
		return r;
	return p2p_file_change_plan(
		context, (struct p2p_file_change){ P2P_GRUB_DROP_IN, .after = text, .mode = 0644 },
		&change->settings, err);
}

/* Whether the owner's line is one of ours, edited. */
static bool continues_fix(struct p2p_arena *arena, const struct p2p_boot_change *change,
			  const char *line)
{
	struct p2p_strings parameters = p2p_settings_in_script(arena, line);

	EACH(parameter, parameters)
		if (strchr(*parameter, '=') && p2p_strings_have(change->touched, *parameter))
			return true;
	return strcasestr(line, "p2pd_");
}

/* The owner's own assignments in the drop-in stay. */
static int plan_drop_in_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
			     struct p2p_boot_change *change, struct p2p_error *err)
{
	struct p2p_reverted_file file;

	int r = p2p_file_revert(context, made, P2P_GRUB_DROP_IN, &file, err);
	if (r < 0)
		return r;
	EACH(line, file.owner_lines)
		if (continues_fix(context->arena, change, *line))
			return p2p_fail(
				err, -ESTALE,
				"%s" P2P_GRUB_DROP_IN
				" has been edited since the fix; take the fix's part out of the line %s",
				context->root->path, *line);
	return p2p_file_change_plan(
		context, (struct p2p_file_change){ P2P_GRUB_DROP_IN, .after = file.text },
		&change->settings, err);
}

static int plan_undo(const struct p2p_fix_context *context, struct p2p_file_changes made,
		     struct p2p_boot_change *change, struct p2p_error *err)
{
	struct p2p_strings paths = p2p_file_changes_paths(context->arena, made);

	/* The drop-in goes first, so that no menu has its parameters without the fallback entry. */
	int r = plan_drop_in_undo(context, made, change, err);
	EACH(path, paths)
		if (r == 0 && !streq(*path, P2P_GRUB_DROP_IN))
			r = p2p_file_revert_plan(context, made, *path, &change->settings, err);

	/* An owner who has taken the fix out by hand needs no tool. */
	if (change->settings.count || change->menu.has_fallback || change->edit.remove.count)
		P2P_APPEND(context->arena, change->commands, draft_command());
	return r;
}

static int check_default(const struct p2p_fix_context *context,
			 const struct p2p_boot_change *change, const char *draft,
			 struct p2p_error *err)
{
	const struct p2p_boot_entry *old = change->menu.items;
	const char *old_kernel = find_default(context, old->text).kernel;
	const char *new_kernel = find_default(context, draft).kernel;
	struct p2p_boot_menu menu = parse_menu(context, draft);

	if (context->arena->failed || !menu.count)
		return p2p_fail_memory(err);
	if (!streq(old_kernel, new_kernel) && !defaults_to_fallback(context, old->text))
		return p2p_fail(err, -ESTALE, "the default kernel would change from %s to %s",
				old_kernel ?: "none", new_kernel ?: "none");
	if (change->menu.obstacle)
		return 0;
	if (menu.obstacle)
		return p2p_fail(err, -EINVAL, "after update-grub, %s", menu.obstacle);
	return p2p_boot_change_check_line(context->arena, change, old, menu.items[0].line, err);
}

/* Each command without the parameters that the change touches, since any entry may have those. */
static struct p2p_grub_outline
untouched_outline(struct p2p_arena *arena, const struct p2p_boot_change *change, const char *config)
{
	struct p2p_grub_outline outline = p2p_grub_outline(arena, config, MENU_SCRIPT);

	EACH(command, outline) {
		struct p2p_cmdline parameters = p2p_cmdline_parse(arena, command->text);

		command->text =
			p2p_join(arena, p2p_boot_change_untouched(arena, change, parameters), " ");
	}
	return outline;
}

/* The title of the first entry in `outline` that `other` lacks, or NULL. */
static const char *extra_entry(struct p2p_grub_outline outline, struct p2p_grub_outline other)
{
	EACH(command, outline) {
		bool is_extra = command->title;

		EACH(twin, other)
			is_extra = is_extra && !streq(twin->text, command->text) &&
				   !streq(twin->title, command->title);
		if (is_extra)
			return command->title;
	}
	return NULL;
}

static int fail_on_command(struct p2p_arena *arena, const char *before, const char *after,
			   struct p2p_error *err)
{
	struct p2p_strings old = p2p_split(arena, before, ' '), new = p2p_split(arena, after, ' ');
	struct p2p_strings lost = p2p_strings_without(arena, old, new);
	struct p2p_strings gained = p2p_strings_without(arena, new, old);

	/* A kernel's line is long, so only what differs is named. */
	if (startswith(before, "linux") && startswith(after, "linux") && lost.count + gained.count)
		return p2p_fail(err, -ESTALE, "an entry in " CONFIG " would %s %s",
				lost.count ? "lose" : "also get",
				p2p_join(arena, lost.count ? lost : gained, " "));
	return p2p_fail(err, -ESTALE, CONFIG " would have '%s' where it has '%s'", after, before);
}

static int check_rest_of_menu(struct p2p_arena *arena, const struct p2p_boot_change *change,
			      const char *draft, struct p2p_error *err)
{
	struct p2p_grub_outline old = untouched_outline(arena, change, change->menu.items[0].text);
	struct p2p_grub_outline new = untouched_outline(arena, change, draft);
	const char *dropped = extra_entry(old, new), *added = extra_entry(new, old);

	if (dropped || added)
		return p2p_fail(err, -ESTALE, "the entry '%s' would be %s", dropped ?: added,
				dropped ? "dropped" : "added");
	for (size_t i = 0; i < MAX(old.count, new.count); i++) {
		const char *before = i < old.count ? old.items[i].text : "";
		const char *after = i < new.count ? new.items[i].text : "";

		if (!streq(before, after))
			return fail_on_command(arena, before, after, err);
	}
	return 0;
}

static int check_fallback(struct p2p_arena *arena, const char *draft, struct p2p_error *err)
{
	const char *later_scripts = strstr(draft, "### END " MENU_SCRIPT) ?: "";

	if (!has_fallback(arena, draft))
		return p2p_fail(err, -EIO, "no entry would boot the old line");
	if (strstr(later_scripts, "set timeout=0"))
		return p2p_fail(err, -EIO,
				"a script after " MENU_SCRIPT
				" sets the timeout to 0, so no key could reach the fallback entry");
	return 0;
}

static int read_drafts(const struct p2p_fix_context *context, const struct p2p_boot_change *change,
		       struct p2p_file_changes *ret, struct p2p_error *err)
{
	const char *draft = NULL;

	int r = p2p_fix_read_file(context, DRAFT, &draft, err);
	if (r < 0)
		return r;
	if (!draft)
		return p2p_fail(err, -ENOENT, "update-grub has not written " DRAFT);

	r = check_default(context, change, draft, err);
	if (r == 0)
		r = check_rest_of_menu(context->arena, change, draft, err);
	if (r == -ESTALE)
		return p2p_fail_stale_settings("update-grub", err);
	if (r == 0 && !change->is_undo)
		r = check_fallback(context->arena, draft, err);
	if (r < 0)
		return r;
	return p2p_boot_entry_plan_text(context, change->menu.items, draft, ret, err);
}

const struct p2p_loader_type p2p_loader_grub = {
	.fallback_keys =
		"hold Shift or tap Esc as the machine starts, and choose '" P2P_FALLBACK_TITLE
		"' in GRUB's menu",
	.read_menu = read_menu,
	.plan_fix = plan_fix,
	.plan_undo = plan_undo,
	.read_drafts = read_drafts,
};
