/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "text/next-boot.h"
#include "store/preparation.h"
#include "text/terminal.h"

static void print_resize(struct p2p_arena *arena, const struct p2p_resize *job)
{
	EACH(card, job->endpoints)
		if (card->changes)
			print_marked("grow",
				     p2p_format(arena, "BAR %u of %s from %s to %s", card->index,
						card->label, p2p_size_label(card->old_bytes).text,
						p2p_size_label(card->new_bytes).text));
	print_marked(
		"  cost",
		p2p_format(
			arena,
			"All below %s may be removed and found again. A screen on these cards is dark until their driver loads.",
			job->root_port));
}

static void print_passthrough(struct p2p_arena *arena, const struct p2p_passthrough_plan *plan)
{
	struct p2p_strings peers = {};

	EACH(job, *plan)
		P2P_APPEND(arena, peers, job->peer);
	if (!peers.count)
		return;
	print_marked("set",
		     p2p_format(arena, "IOMMU passthrough for %s", p2p_join_as_list(arena, peers)));
	print_marked("  cost", "They can reach all memory. Other devices keep their translation.");
}

static void print_refusals(struct p2p_arena *arena, struct p2p_prepare_outcomes refusals)
{
	EACH(refusal, refusals)
		print_marked("leave", p2p_format(arena, "%s: %s", refusal->device,
						 p2p_prepare_outcome_describe(arena, refusal)));
}

/* The plan is made from the machine as it now is, and so lacks what this boot's run has cured. */
static void print_this_boot(struct cli *cli)
{
	const struct p2p_preparation run = p2p_preparation_load(&cli->engine->root, &cli->arena);

	EACH(outcome, run.outcomes)
		if (outcome->done)
			print_marked(
				"repeat",
				p2p_format(&cli->arena, "%s: in this boot, %s", outcome->device,
					   p2p_prepare_outcome_describe(&cli->arena, outcome)));
}

void print_next_boot(struct cli *cli, const struct p2p_prepare_setup *setup)
{
	const struct p2p_resize_plan *resizes = &setup->resizes;
	const struct p2p_passthrough_plan *passthrough = &setup->passthrough;

	putchar('\n');
	print_this_boot(cli);
	if (!resizes->count && !passthrough->count && !resizes->refusals.count &&
	    !passthrough->refusals.count) {
		print_folded("No BAR is left to grow, and no peer is translated.", 0, 0);
		return;
	}
	printf("%sAt each boot, before the GPUs' drivers load%s\n", bold(), plain());
	EACH(job, *resizes)
		print_resize(&cli->arena, job);
	print_passthrough(&cli->arena, passthrough);
	print_refusals(&cli->arena, resizes->refusals);
	print_refusals(&cli->arena, passthrough->refusals);
	print_marked("note", "This has run only on emulated hardware, never on a real GPU.");
}
