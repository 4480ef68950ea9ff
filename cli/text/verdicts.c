/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/labels.h"
#include "text/terminal.h"
#include "text/verdicts.h"

#define MAX_NAMED 8 /* uplinks in one sentence */
#define MAX_LINES 4 /* for the groups of one kind */
#define MAX_KINDS 8

static bool is_on_one_switch(const struct p2p_report_pair *pair)
{
	return pair->turn && pair->relation == P2P_PIX;
}

static bool get_the_same(const struct p2p_report_pair *a, const struct p2p_report_pair *b)
{
	if (a->verdict != b->verdict || a->transport != b->transport ||
	    !streq(a->reason, b->reason))
		return false;
	return a->transport != P2P_TRANSPORT_PCIE ||
	       (a->route == b->route && is_on_one_switch(a) == is_on_one_switch(b));
}

/* Lists of pairs that get the same. */
struct kinds {
	struct p2p_pair_list items[MAX_KINDS];
	size_t count;
};

/* False if there is no room for another kind. */
static bool add_to_kind(struct p2p_arena *arena, struct kinds *kinds,
			const struct p2p_report_pair *pair)
{
	size_t i = 0;

	while (i < kinds->count && !get_the_same(kinds->items[i].items[0], pair))
		i++;
	if (i == MAX_KINDS)
		return false;
	P2P_APPEND(arena, kinds->items[i], pair);
	kinds->count += i == kinds->count && kinds->items[i].count;
	return true;
}

static const char *describe_way(struct p2p_arena *arena, struct p2p_pair_list pairs, bool is_set)
{
	static const char *const routes[] = {
		[P2P_ROUTE_UNKNOWN] = "route unknown",
		[P2P_ROUTE_DIRECT] = "direct",
		[P2P_ROUTE_REDIRECTED] = "redirected",
		[P2P_ROUTE_HOST] = "through the CPU",
	};
	const struct p2p_report_pair *first = pairs.items[0];
	const char *way = p2p_format(arena, "%s, %s",
				     is_set && is_on_one_switch(first) ? "one switch" : "PCIe",
				     routes[first->route]);
	int64_t slowest = INT64_MAX, fastest = 0;

	EACH(pair, pairs) {
		slowest = MIN(slowest, (*pair)->ceiling_mb_per_s);
		fastest = MAX(fastest, (*pair)->ceiling_mb_per_s);
	}
	if (first->transport != P2P_TRANSPORT_PCIE)
		return transport_label(first->transport);
	if (slowest == P2P_NO_NUMBER || first->verdict >= P2P_VERDICT_UNSAFE)
		return way;
	if (slowest == fastest)
		return p2p_format(arena, "%s, ceiling %.1f GB/s", way, (double)fastest / 1000);
	return p2p_format(arena, "%s, ceilings %.1f to %.1f GB/s", way, (double)slowest / 1000,
			  (double)fastest / 1000);
}

static void print_members(struct cli *cli, struct p2p_pair_list pairs)
{
	struct p2p_arena *arena = &cli->arena;
	const struct p2p_groups groups = p2p_groups_make(arena, &cli->report, pairs);
	const char *verdict = p2p_verdict_names[pairs.items[0]->verdict];
	bool has_set = groups.count < pairs.count;

	if (!has_set || groups.count > MAX_LINES) {
		print_marked(verdict,
			     p2p_format(arena, "%s: %s", groups_label(arena, &cli->report, groups),
					describe_way(arena, pairs, false)));
		return;
	}
	EACH(group, groups)
		if (group->pairs.count)
			print_marked(verdict, p2p_format(arena, "%s: %s",
							 group_label(arena, &cli->report, group),
							 describe_way(arena, group->pairs,
								      group->pairs.count > 1)));
}

/* One sentence, unless it has been said, for those as fast as the first. It returns the others. */
static struct p2p_uplinks print_alike_uplinks(struct cli *cli, struct p2p_uplinks uplinks,
					      struct p2p_strings *said)
{
	struct p2p_arena *arena = &cli->arena;
	unsigned mb_per_s = uplinks.items[0].mb_per_s;
	struct p2p_strings sets = {};
	struct p2p_uplinks others = {};
	size_t more = 0;

	EACH(uplink, uplinks)
		if (uplink->mb_per_s != mb_per_s)
			P2P_APPEND(arena, others, *uplink);
		else if (sets.count == MAX_NAMED)
			more++;
		else
			P2P_APPEND(arena, sets,
				   p2p_format(arena, "%s (%s)",
					      set_label(arena, &cli->report, uplink->users),
					      uplink->hop->address));
	if (more)
		P2P_APPEND(arena, sets, p2p_format(arena, "%zu more sets", more));

	const char *sentence = p2p_format(arena, "%s %sshare an uplink of %.1f GB/s.",
					  p2p_join_as_list(arena, sets),
					  sets.count > 1 ? "each " : "", (double)mb_per_s / 1000);
	if (!p2p_strings_have(*said, sentence))
		print_marked("", sentence);
	P2P_APPEND(arena, *said, sentence);
	return others;
}

/* A pair's ceiling holds only while no other pair uses its links. */
static void print_uplinks(struct cli *cli, struct p2p_pair_list pairs, struct p2p_strings *said)
{
	struct p2p_uplinks uplinks = {};

	if (pairs.count > 1 && pairs.items[0]->verdict < P2P_VERDICT_UNSAFE &&
	    pairs.items[0]->route != P2P_ROUTE_REDIRECTED)
		uplinks = p2p_uplinks_find(&cli->arena, &cli->report, pairs);
	while (uplinks.count)
		uplinks = print_alike_uplinks(cli, uplinks, said);
}

/* Whether a step's finding will say this very sentence. */
static bool is_said_below(const struct p2p_report *report, const char *reason)
{
	EACH(finding, report->findings)
		if (finding->severity > P2P_INFO && startswith(reason, finding->summary) &&
		    strlen(reason) <= strlen(finding->summary) + 1)
			return true;
	return false;
}

static void print_pairs(struct cli *cli, struct p2p_report_pairs pairs, bool are_peers)
{
	static const enum p2p_verdict order[] = { P2P_VERDICT_UNSAFE, P2P_VERDICT_REFUSED,
						  P2P_VERDICT_DEGRADED, P2P_VERDICT_UNKNOWN,
						  P2P_VERDICT_GOOD };
	struct p2p_strings uplinks_said = {};
	struct kinds kinds = {};
	size_t left_out = 0;

	for (size_t i = 0; i < ELEMENTS(order); i++)
		EACH(pair, pairs)
			if (pair->verdict == order[i] && !add_to_kind(&cli->arena, &kinds, pair))
				left_out++;
	if (kinds.count)
		putchar('\n');
	for (size_t i = 0; i < kinds.count; i++) {
		const char *reason = kinds.items[i].items[0]->reason;

		print_members(cli, kinds.items[i]);
		if (are_peers)
			print_uplinks(cli, kinds.items[i], &uplinks_said);
		if (!is_said_below(&cli->report, reason))
			print_marked("", reason);
	}
	if (left_out)
		print_marked("", p2p_format(&cli->arena,
					    "And %zu more pair%s, no worse; --json lists all.",
					    left_out, plural(left_out)));
}

void print_verdicts(struct cli *cli)
{
	const struct p2p_report *report = &cli->report;
	struct p2p_report_pairs paths = {};

	EACH(path, report->nics)
		if (!p2p_report_find_peer(report, path->a) ||
		    !p2p_report_find_peer(report, path->b))
			P2P_APPEND(&cli->arena, paths, *path);
	print_pairs(cli, report->pairs, true);
	print_pairs(cli, paths, false);
}
