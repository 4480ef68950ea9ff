/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "fix/by-hand.h"
#include "program.h"
#include "store/preparation.h"
#include "text/boot-edit.h"
#include "text/findings.h"
#include "text/fix-plan.h"
#include "text/terminal.h"

/* It is never folded, since it may be a path or a command to copy. */
static void print_action(const char *verb, const char *object)
{
	printf("%s%-*s%s%s\n", bold(), INDENT, verb, plain(), object);
}

static void print_lines_not_in(struct cli *cli, char mark, const char *text, const char *other)
{
	struct p2p_strings lines = p2p_split(&cli->arena, text ?: "", '\n');
	struct p2p_strings others = p2p_split(&cli->arena, other ?: "", '\n');

	EACH(line, lines) {
		/* A tab would be spelt out, as any control character is. */
		const char *spaced =
			p2p_join(&cli->arena, p2p_split(&cli->arena, *line, '\t'), "    ");

		if (**line && !p2p_strings_have(others, *line))
			printf("%c %s\n", mark, p2p_import(&cli->arena, spaced));
	}
}

static void print_files(struct cli *cli, struct p2p_file_changes files)
{
	EACH(file, files) {
		const char *verb = file->before ? "change" : "create";

		if (streq(file->before, file->after))
			continue;
		print_action(file->after ? verb : "delete",
			     p2p_format(&cli->arena, "%s%s", cli->engine->root.path,
					p2p_import(&cli->arena, file->path)));
		if (!file->after || !cli->verbose)
			continue;
		print_lines_not_in(cli, '-', file->before, file->after);
		print_lines_not_in(cli, '+', file->after, file->before);
	}
}

static void print_boot_change(struct cli *cli, const struct p2p_boot_change *change)
{
	print_files(cli, change->files);
	EACH(command, change->commands) {
		const char *line = program_line(&cli->arena, command->argv);

		if (command->variable)
			line = p2p_format(&cli->arena, "%s %s", command->variable, line);
		print_action("run", line);
	}
	EACH(entry, change->menu)
		if (change->commands.count && entry->file)
			print_action("change", p2p_format(&cli->arena, "%s%s",
							  cli->engine->root.path, entry->file));
}

static void print_initramfs_change(struct cli *cli, const struct p2p_initramfs_change *change)
{
	print_files(cli, change->hooks);
	EACH(image, change->images) {
		const char *path =
			p2p_format(&cli->arena, "%s" P2P_IMAGE_FOLDER "/%s", cli->engine->root.path,
				   p2p_import(&cli->arena, image->name));

		print_action("run", program_line(&cli->arena, image->command.argv));
		print_action("change", path);
		if (image->keeps_backup)
			print_action("keep", p2p_format(&cli->arena, "%s" P2P_IMAGE_BACKUP, path));
	}
}

static void print_prepare_setup(struct cli *cli, const struct p2p_prepare_setup *setup)
{
	if (setup->enables_unit)
		print_action("run", "systemctl enable " P2P_PREPARE_UNIT);
	if (setup->tries_again)
		print_action("forget", "that p2pd-prepare has failed, so that it runs again");
	print_initramfs_change(cli, &setup->initramfs);
	if (setup->initramfs.hooks.count || setup->initramfs.images.count)
		print_marked(
			"  why",
			"The initramfs loads a driver for these cards before any unit starts.");
}

void print_fix_plan(struct cli *cli, const struct p2p_fix_plan *plan)
{
	putchar('\n');
	print_parameter_changes(cli, plan->parameters);
	if (plan->parameters.count)
		print_boot_change(cli, &plan->boot);
	print_files(cli, plan->policy_files);
	if (plan->starts_service) {
		print_action("run", "systemctl enable --now p2pd.service");
		print_marked("  cost",
			     "Devices below the opened ports can reach each other unchecked.");
	}
	if (plan->prepare)
		print_prepare_setup(cli, plan->prepare);
}

void print_undo_plan(struct cli *cli, const struct p2p_undo_plan *plan)
{
	puts("This undoes every fix.\n");
	EACH(parameter, plan->record.parameters)
		print_marked(parameter->removed ? "add" : "remove",
			     p2p_format(&cli->arena, "%s, which may bring back %s", parameter->text,
					parameter->codes ?: "its finding"));
	print_boot_change(cli, &plan->boot);
	if (plan->record.enabled_prepare)
		print_action("run", "systemctl disable " P2P_PREPARE_UNIT);
	print_files(cli, plan->policy_files);
	if (plan->record.enabled_service)
		print_action("stop", "p2pd.service, disable it, and shut the ports that it opened");
	else if (plan->policy_files.count)
		print_action("shut", "the ports that no rule opens any more");
	print_initramfs_change(cli, &plan->initramfs);
}

static const char *remake_step(struct cli *cli, const struct p2p_initramfs_change *change)
{
	return p2p_format(
		&cli->arena,
		"This boot loader has copies of the initramfs, which only the system's own tools keep. Make them again before you reboot:\n  %s",
		change->owners_command);
}

void print_rest_of_undo(struct cli *cli, const struct p2p_undo_plan *plan)
{
	const struct p2p_fix_context context = fix_context(cli);
	const struct p2p_strings backups = p2p_initramfs_backups(&context);

	if (plan->initramfs.owners_command)
		print_folded(remake_step(cli, &plan->initramfs), 0, 0);
	if (plan->record.enabled_prepare)
		puts("The BARs and the IOMMU stay as they are until the next boot.");
	if (backups.count)
		print_folded(
			p2p_format(
				&cli->arena,
				"Once the next boot has worked, delete the old initramfs:\n  sudo rm %s",
				program_line(&cli->arena, backups)),
			0, 0);
}

/* For the parameters that the plan leaves: all for most loaders, else those that it may not add. */
static const char *instructions_for_owner(struct cli *cli, const struct p2p_fix_plan *plan)
{
	const struct p2p_inspection *in = &cli->diagnosis.inspection;
	struct p2p_goal all = p2p_boot_goal(in, &cli->diagnosis.results.findings), left = all;
	const struct p2p_fix_context context = fix_context(cli);

	if (plan->edit_is_harmful || plan->prepare)
		return NULL;
	if (p2p_loader_is_automatic(in->host->loader) && !plan->boot_obstacle.code)
		left.wanted = p2p_strings_without(&cli->arena, all.wanted, plan->goal.wanted);

	struct p2p_edit edit = p2p_edit_make(&cli->arena, in->cmdline, left);
	return p2p_edit_is_empty(&edit) ? NULL : p2p_loader_instructions(&context, left);
}

/* What to do in GRUB's editor to get the parameters of this boot, which is known to work. */
static const char *how_to_edit_line(struct cli *cli, const struct p2p_fix_plan *plan)
{
	struct p2p_arena *arena = &cli->arena;
	struct p2p_edit edit = p2p_edit_make(arena, cli->diagnosis.inspection.cmdline, plan->goal);
	struct p2p_strings removed = p2p_edit_removed(arena, &edit), parts = {};

	if (edit.add.count)
		P2P_APPEND(arena, parts,
			   p2p_format(arena, "delete %s", p2p_join(arena, edit.add, " ")));
	if (removed.count)
		P2P_APPEND(arena, parts,
			   p2p_format(arena, "add %s", p2p_join(arena, removed, " ")));
	return p2p_format(
		arena,
		"press e in the menu. On the line that begins with linux, %s. Press Ctrl-X to boot with that",
		p2p_join(arena, parts, " and "));
}

static const char *reboot_step(struct cli *cli, const struct p2p_fix_plan *plan)
{
	const struct p2p_boot_change *boot = &plan->boot;
	const char *way_back = "choose '" P2P_FALLBACK_TITLE "' in the menu";

	if (!boot->loader->has_fallback_entry)
		way_back = how_to_edit_line(cli, plan);
	else if (!plan->parameters.count && !boot->menu.has_fallback)
		return "Reboot, and run 'p2pctl status'. The boot loader has the parameters already.";
	return p2p_format(
		&cli->arena,
		"Reboot, and run 'p2pctl status'. If the machine does not come up, %s as it starts, and %s; then run 'sudo p2pctl fix --undo'.",
		boot->loader->menu_keys, way_back);
}

struct p2p_strings left_to_owner(struct cli *cli, const struct p2p_fix_plan *plan)
{
	const char *instructions = instructions_for_owner(cli, plan);
	struct p2p_arena *arena = &cli->arena;
	bool awaits_prepare = cli->facts->preparation.state == P2P_PREPARE_PENDING;
	struct p2p_strings rest = {};

	if (plan->prepare && plan->prepare->initramfs.owners_command)
		P2P_APPEND(arena, rest, remake_step(cli, &plan->prepare->initramfs));
	if (instructions)
		P2P_APPEND(arena, rest,
			   p2p_format(arena, "Edit the kernel command line, and reboot. %s",
				      instructions));
	if (plan->boot.loader)
		P2P_APPEND(arena, rest, reboot_step(cli, plan));
	if (plan->boot.menu.caveat)
		P2P_APPEND(arena, rest, plan->boot.menu.caveat);
	EACH(step, cli->diagnosis.cure) {
		bool is_covered = step->automatic && !(plan->prepare && step->reboot);

		if (step->kind == P2P_REMEDY_PARAMETERS)
			is_covered |= instructions || plan->edit_is_harmful;
		/* After the reboot, 'p2pctl status' asks for a test if one can run. */
		if (step->kind == P2P_REMEDY_REBOOT || step->kind == P2P_REMEDY_TEST)
			is_covered = plan->boot.loader ||
				     (step->kind == P2P_REMEDY_TEST && awaits_prepare);
		if (!is_covered)
			P2P_APPEND(arena, rest,
				   step_text(arena,
					     &cli->report.steps
						      .items[step - cli->diagnosis.cure.items]));
	}
	if (plan->prepare && plan->prepare->initramfs.images.count)
		P2P_APPEND(
			arena, rest,
			"If the new initramfs does not boot, edit the entry in the boot menu (in GRUB, press e), and add " P2P_IMAGE_BACKUP
			" to its name on the line that begins with initrd.");
	return rest;
}

void print_left_to_owner(struct p2p_strings steps)
{
	if (steps.count)
		printf("\n%sLeft to you%s\n", bold(), plain());
	EACH(step, steps)
		print_marked(p2p_label("%td.", step - steps.items + 1).text, *step);
}
