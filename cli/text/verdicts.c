/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>

#include "text/labels.h"
#include "text/terminal.h"
#include "text/verdicts.h"

#define MAX_NAMED 8 /* pairs in a group */
#define MAX_GROUPS 8

struct group {
	const struct p2p_report_pair *first;
	struct p2p_strings names;
	size_t count;
	int64_t slowest, fastest; /* ceilings */
};

struct groups {
	struct group *items;
	size_t count;
};

static bool get_the_same(const struct p2p_report_pair *a, const struct p2p_report_pair *b)
{
	if (a->verdict != b->verdict || a->transport != b->transport ||
	    !streq(a->reason, b->reason))
		return false;
	return a->transport != P2P_TRANSPORT_PCIE || a->route == b->route;
}

/* NULL if there is no room for another group. */
static struct group *group_of(struct p2p_arena *arena, struct groups *groups,
			      const struct p2p_report_pair *pair)
{
	size_t count = groups->count;

	EACH(group, *groups)
		if (get_the_same(group->first, pair))
			return group;
	if (count < MAX_GROUPS)
		P2P_APPEND(arena, *groups, (struct group){ .first = pair, .slowest = INT64_MAX });
	return groups->count > count ? &groups->items[count] : NULL;
}

static void add_to_group(struct cli *cli, struct group *group, const struct p2p_report_pair *pair)
{
	group->count++;
	group->slowest = MIN(group->slowest, pair->ceiling_mb_per_s);
	group->fastest = MAX(group->fastest, pair->ceiling_mb_per_s);
	if (group->names.count < MAX_NAMED)
		P2P_APPEND(&cli->arena, group->names,
			   p2p_format(&cli->arena, "%s+%s", device_label(&cli->report, pair->a),
				      device_label(&cli->report, pair->b)));
}

static const char *describe_members(struct p2p_arena *arena, const struct group *group,
				    size_t total, const char *kind)
{
	const char *names = p2p_join(arena, group->names, " ");

	if (group->count == group->names.count)
		return names;
	if (group->count == total)
		return p2p_format(arena, "All %zu %s", total, kind);
	return p2p_format(arena, "%s and %zu more", names, group->count - group->names.count);
}

static const char *describe_way(struct p2p_arena *arena, const struct group *group)
{
	static const char *const routes[] = {
		[P2P_ROUTE_UNKNOWN] = "PCIe, route unknown",
		[P2P_ROUTE_DIRECT] = "PCIe, direct",
		[P2P_ROUTE_REDIRECTED] = "PCIe, redirected",
		[P2P_ROUTE_HOST] = "PCIe, through the CPU",
	};
	const struct p2p_report_pair *pair = group->first;
	double slowest = (double)group->slowest / 1000, fastest = (double)group->fastest / 1000;

	if (pair->transport != P2P_TRANSPORT_PCIE)
		return transport_label(pair->transport);
	if (group->slowest == P2P_NO_NUMBER || pair->verdict >= P2P_VERDICT_UNSAFE)
		return routes[pair->route];
	if (group->slowest == group->fastest)
		return p2p_format(arena, "%s, ceiling %.1f GB/s", routes[pair->route], fastest);
	return p2p_format(arena, "%s, ceilings %.1f to %.1f GB/s", routes[pair->route], slowest,
			  fastest);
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

static void print_groups(struct cli *cli, struct p2p_report_pairs pairs, const char *kind)
{
	static const enum p2p_verdict order[] = { P2P_VERDICT_UNSAFE, P2P_VERDICT_REFUSED,
						  P2P_VERDICT_DEGRADED, P2P_VERDICT_UNKNOWN,
						  P2P_VERDICT_GOOD };
	struct p2p_arena *arena = &cli->arena;
	struct groups groups = {};
	size_t left_out = 0;

	for (size_t i = 0; i < ELEMENTS(order); i++)
		EACH(pair, pairs) {
			if (pair->verdict != order[i])
				continue;

			struct group *group = group_of(arena, &groups, pair);
			if (group)
				add_to_group(cli, group, pair);
			else
				left_out++;
		}
	if (groups.count)
		putchar('\n');
	EACH(group, groups) {
		print_marked(p2p_verdict_names[group->first->verdict],
			     p2p_format(arena, "%s: %s",
					describe_members(arena, group, pairs.count, kind),
					describe_way(arena, group)));
		if (!is_said_below(&cli->report, group->first->reason))
			print_marked("", group->first->reason);
	}
	if (left_out)
		print_marked("",
			     p2p_format(arena, "And %zu more pair%s, no worse; --json lists all.",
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
	print_groups(cli, report->pairs, "pairs");
	print_groups(cli, paths, "paths to NICs");
}
