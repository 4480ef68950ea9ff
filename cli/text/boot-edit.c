/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "program.h"
#include "text/boot-edit.h"
#include "text/terminal.h"

struct p2p_fix_context fix_context(struct cli *cli)
{
	return (struct p2p_fix_context){
		.root = cli->from.count ? NULL : &cli->engine->root,
		.arena = &cli->arena,
		.host = &cli->facts->host,
		.lacks_service = !cli->engine->root.path[0] && install_command(cli),
		.runs_tools = !cli->engine->root.path[0],
		.read_tool = program_read,
		.fixed = cli->facts->fixed,
	};
}

/* Parameters with one reason are printed together. */
void print_parameter_changes(struct cli *cli, struct p2p_parameter_changes changes)
{
	struct p2p_arena *arena = &cli->arena;
	struct p2p_strings parameters = {}, costs = {};

	EACH(change, changes) {
		const struct p2p_parameter_change *next = change + 1;

		P2P_APPEND(arena, parameters, p2p_import(arena, change->text));
		P2P_APPEND(arena, costs, change->cost);
		if (next < changes.items + changes.count && streq(next->reason, change->reason))
			continue;
		printf("%s%-*s%s%s\n", bold(), INDENT, change->removed ? "remove" : "add",
		       p2p_join(arena, parameters, " "), plain());
		print_marked("  why", change->reason);
		print_marked("  cost", p2p_join(arena, costs, " "));
		parameters = costs = (struct p2p_strings){};
	}
}
