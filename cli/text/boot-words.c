/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/boot-words.h"
#include "text/terminal.h"

struct p2p_fix_context fix_context(struct cli *cli)
{
	return (struct p2p_fix_context){
		.root = cli->from.count ? NULL : &cli->engine->root,
		.arena = &cli->arena,
		.host = &cli->facts->host,
		.runs_tools = !cli->engine->root.path[0],
		.fixed = cli->facts->fixed,
	};
}

void print_word_changes(struct cli *cli, struct p2p_word_changes changes)
{
	EACH(change, changes) {
		printf("%s%s%-*s%s%s\n", change == changes.items ? "" : "\n", bold(), INDENT,
		       change->removed ? "remove" : "add", p2p_import(&cli->arena, change->word),
		       plain());
		print_marked("  why", change->reason);
		print_marked("  cost", change->cost);
	}
}
