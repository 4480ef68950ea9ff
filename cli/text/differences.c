/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "compare/causes.h"
#include "text/differences.h"
#include "text/terminal.h"

static void print_change(const struct p2p_symptom *change, int indent)
{
	printf("%-*s", indent, change->is_worse ? "  worse" : "");
	print_folded(change->text, (size_t)indent, (size_t)indent + 4);
}

void print_changes(struct p2p_arena *arena, const char *heading, struct p2p_differences changes)
{
	struct p2p_causes causes = p2p_causes_find(arena, changes, P2P_AS_CHANGE);

	if (!changes.count) {
		printf("%s, nothing that matters to P2P has changed.\n", heading);
		return;
	}
	printf("%s:\n", heading);
	EACH(cause, causes) {
		print_change(&cause->symptom, INDENT);
		EACH(effect, cause->effects)
			print_change(effect, INDENT + 2);
	}
}

static const char *files_with(struct p2p_arena *arena, const struct p2p_group *group,
			      const struct p2p_symptom *symptom)
{
	struct p2p_strings files = {};

	EACH(machine, symptom->machines)
		P2P_APPEND(arena, files, group->files.items[*machine]);
	return p2p_join(arena, files, ", ");
}

static void print_indented(const char *text, int indent)
{
	printf("%*s", indent, "");
	print_folded(text, (size_t)indent, (size_t)indent + 4);
}

static void print_causes(struct p2p_arena *arena, const struct p2p_group *group)
{
	struct p2p_causes causes = p2p_causes_find(arena, group->differences, P2P_AS_OUTLIER);
	const char *heading = NULL;

	EACH(cause, causes) {
		const char *files = files_with(arena, group, &cause->symptom);

		if (!streq(files, heading))
			print_folded(p2p_format(arena, "%s:", files), 0, 0);
		heading = files;
		print_indented(cause->symptom.text, 2);
		EACH(effect, cause->effects) {
			const char *text = effect->text;

			if (effect->machines.count < cause->symptom.machines.count)
				text = p2p_format(arena, "%s (on %s)", text,
						  files_with(arena, group, effect));
			print_indented(text, 4);
		}
	}
}

static void print_group(struct p2p_arena *arena, const struct p2p_group *group)
{
	bool *differs = p2p_alloc(arena, group->files.count, sizeof(*differs));
	struct p2p_strings alike = {};

	if (!differs)
		return;
	EACH(difference, group->differences)
		differs[difference->machine] = true;
	EACH(file, group->files)
		if (!differs[file - group->files.items])
			P2P_APPEND(arena, alike, *file);

	if (group->files.count == 1)
		printf("%s is the only one of its kind\n", group->files.items[0]);
	else if (alike.count == 1)
		printf("%s is as expected\n", alike.items[0]);
	else if (alike.count)
		printf("%zu alike\n", alike.count);
	print_causes(arena, group);
}

static void print_kind(struct p2p_arena *arena, const struct p2p_kind *kind)
{
	const char *board = kind->board ?: kind->host_bridge;
	const char *gpus = kind->gpus.count ? p2p_join(arena, kind->gpus, " ") : "unknown";

	printf("%sBoard %s with GPUs %s%s\n", bold(), board ?: "unknown", gpus, plain());
}

void print_fleet(const struct p2p_fleet *fleet)
{
	EACH(group, fleet->groups) {
		const char **files = group->files.items;

		if (group != fleet->groups.items)
			putchar('\n');
		if (fleet->groups.count > 1)
			print_kind(fleet->arena, &group->kind);
		if (fleet->by_kind)
			print_group(fleet->arena, group);
		else if (group->files.count == 2)
			print_changes(fleet->arena,
				      p2p_format(fleet->arena, "From %s to %s", files[0],
						 files[1] ?: "this machine"),
				      group->differences);
	}
}
