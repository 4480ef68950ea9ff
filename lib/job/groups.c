/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "job/groups.h"
#include "job/links.h"

/* The pairs as the edges of a graph. */
struct graph {
	struct p2p_arena *arena;
	struct p2p_strings ends;              /* in the tree's order */
	const struct p2p_report_pair **edges; /* a row for each end */
};

struct vertices {
	size_t *items;
	size_t count;
};

struct parts {
	struct vertices *items;
	size_t count;
};

static const struct p2p_report_pair **row_of(const struct graph *graph, size_t vertex)
{
	return &graph->edges[vertex * graph->ends.count];
}

static size_t hop_index(const struct p2p_report *report, const char *address)
{
	return (size_t)(p2p_report_find_hop(report, address) - report->tree.items);
}

/* Empty if out of memory, or if the tree lacks an end. */
static struct graph graph_make(struct p2p_arena *arena, const struct p2p_report *report,
			       struct p2p_pair_list pairs)
{
	size_t *vertex_of = p2p_alloc(arena, report->tree.count, sizeof(*vertex_of));
	bool *is_end = p2p_alloc(arena, report->tree.count, sizeof(*is_end));
	struct graph graph = { arena };

	if (!vertex_of || !is_end)
		return graph;
	EACH(pair, pairs) {
		const struct p2p_report_hop *a = p2p_report_find_hop(report, (*pair)->a);
		const struct p2p_report_hop *b = p2p_report_find_hop(report, (*pair)->b);

		if (!a || !b)
			return graph;
		is_end[a - report->tree.items] = true;
		is_end[b - report->tree.items] = true;
	}
	for (size_t i = 0; i < report->tree.count; i++) {
		vertex_of[i] = graph.ends.count;
		if (is_end[i])
			P2P_APPEND(arena, graph.ends, report->tree.items[i].address);
	}
	graph.edges = p2p_alloc(arena, graph.ends.count * graph.ends.count, sizeof(void *));
	if (arena->failed)
		return (struct graph){ arena };
	EACH(pair, pairs) {
		size_t a = vertex_of[hop_index(report, (*pair)->a)];
		size_t b = vertex_of[hop_index(report, (*pair)->b)];

		row_of(&graph, a)[b] = row_of(&graph, b)[a] = *pair;
	}
	return graph;
}

static int compare_vertices(const void *a, const void *b)
{
	return COMPARE(*(const size_t *)a, *(const size_t *)b);
}

/* All that a path of edges joins to `first`. It marks them in `seen`. */
static struct vertices component_of(const struct graph *graph, size_t first, bool *seen)
{
	struct vertices found = {};

	P2P_APPEND(graph->arena, found, first);
	seen[first] = true;
	for (size_t next = 0; next < found.count; next++)
		for (size_t other = 0; other < graph->ends.count; other++)
			if (!seen[other] && row_of(graph, found.items[next])[other]) {
				seen[other] = true;
				P2P_APPEND(graph->arena, found, other);
			}
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), compare_vertices);
	return found;
}

static bool have_same_neighbours(const struct graph *graph, size_t a, size_t b)
{
	for (size_t other = 0; other < graph->ends.count; other++)
		if (!row_of(graph, a)[other] != !row_of(graph, b)[other])
			return false;
	return true;
}

static void add_to_part(const struct graph *graph, struct parts *parts, size_t vertex)
{
	struct vertices *part = NULL;

	EACH(known, *parts)
		if (known->count && have_same_neighbours(graph, known->items[0], vertex))
			part = known;
	part = part ?: P2P_PUSH(graph->arena, *parts);
	if (part)
		P2P_APPEND(graph->arena, *part, vertex);
}

/* The vertices of a part have the same neighbours, so one edge speaks for all. */
static bool are_joined(const struct graph *graph, const struct vertices *a,
		       const struct vertices *b)
{
	return a->count && b->count && row_of(graph, a->items[0])[b->items[0]];
}

static bool are_all_joined(const struct graph *graph, struct parts parts)
{
	EACH(a, parts)
		EACH(b, parts)
			if (a < b && !are_joined(graph, a, b))
				return false;
	return true;
}

static struct p2p_group group_between(const struct graph *graph, struct parts parts)
{
	struct p2p_arena *arena = graph->arena;
	struct p2p_strings all = {};
	struct p2p_group group = {};

	EACH(part, parts) {
		struct p2p_strings set = {};

		EACH(vertex, *part) {
			P2P_APPEND(arena, set, graph->ends.items[*vertex]);
			P2P_APPEND(arena, all, graph->ends.items[*vertex]);
			for (const struct vertices *earlier = parts.items; earlier < part;
			     earlier++)
				EACH(other, *earlier)
					P2P_APPEND(arena, group.pairs,
						   row_of(graph, *vertex)[*other]);
		}
		P2P_APPEND(arena, group.sets, set);
	}

	/* Between sets of one device each is within all of them. */
	if (group.sets.count == all.count) {
		group.sets.count = 0;
		P2P_APPEND(arena, group.sets, all);
	}
	return group;
}

static void add_component(const struct graph *graph, struct vertices component,
			  struct p2p_groups *groups)
{
	struct parts parts = {};

	EACH(vertex, component)
		add_to_part(graph, &parts, *vertex);
	if (are_all_joined(graph, parts)) {
		P2P_APPEND(graph->arena, *groups, group_between(graph, parts));
		return;
	}
	EACH(a, parts)
		EACH(b, parts) {
			struct vertices two[] = { *a, *b };

			if (a < b && are_joined(graph, a, b))
				P2P_APPEND(graph->arena, *groups,
					   group_between(graph, (struct parts){ two, 2 }));
		}
}

struct p2p_groups p2p_groups_make(struct p2p_arena *arena, const struct p2p_report *report,
				  struct p2p_pair_list pairs)
{
	const struct graph graph = graph_make(arena, report, pairs);
	bool *seen = p2p_alloc(arena, graph.ends.count, sizeof(*seen));
	struct p2p_groups groups = {};

	for (size_t vertex = 0; seen && vertex < graph.ends.count; vertex++)
		if (!seen[vertex])
			add_component(&graph, component_of(&graph, vertex, seen), &groups);
	return groups;
}

/* As far up as any of its pairs goes. */
static struct p2p_way_up longest_way(const struct graph *graph, const struct p2p_report *report,
				     size_t vertex)
{
	const struct p2p_way_up whole = p2p_way_up(graph->arena, report, graph->ends.items[vertex]);
	struct p2p_way_up longest = { whole.items };

	for (size_t other = 0; other < graph->ends.count; other++) {
		const struct p2p_report_pair *pair = row_of(graph, vertex)[other];
		size_t length = pair ? p2p_way_up_for(whole, pair).count : 0;

		longest.count = MAX(longest.count, length);
	}
	return longest;
}

static void add_user(struct p2p_arena *arena, struct p2p_uplinks *uplinks,
		     const struct p2p_step_up *step, const char *user)
{
	struct p2p_uplink *uplink = NULL;

	EACH(known, *uplinks)
		if (known->hop == step->hop)
			uplink = known;
	uplink = uplink ?: P2P_PUSH(arena, *uplinks);
	if (!uplink)
		return;
	uplink->hop = step->hop;
	uplink->mb_per_s = step->mb_per_s;
	P2P_APPEND(arena, uplink->users, user);
}

struct p2p_uplinks p2p_uplinks_find(struct p2p_arena *arena, const struct p2p_report *report,
				    struct p2p_pair_list pairs)
{
	const struct graph graph = graph_make(arena, report, pairs);
	unsigned *users = p2p_alloc(arena, report->tree.count, sizeof(*users));
	LIST(struct p2p_way_up) ways = {};
	struct p2p_uplinks uplinks = {};

	for (size_t vertex = 0; users && vertex < graph.ends.count; vertex++)
		P2P_APPEND(arena, ways, longest_way(&graph, report, vertex));
	EACH(way, ways)
		EACH(step, *way)
			users[step->hop - report->tree.items]++;
	EACH(way, ways) {
		const struct p2p_step_up *tightest = NULL;
		unsigned least = UINT32_MAX;

		EACH(step, *way) {
			unsigned count = users[step->hop - report->tree.items];

			if (count > 1 && step->mb_per_s && step->mb_per_s / count <= least) {
				tightest = step;
				least = step->mb_per_s / count;
			}
		}
		if (tightest)
			add_user(arena, &uplinks, tightest, way->items[0].hop->address);
	}
	return uplinks;
}

/* Where the digits at the end of a label start. */
static const char *number_of(const char *label)
{
	const char *number = label + strlen(label);

	while (number > label && isdigit((uint8_t)number[-1]))
		number--;
	return number;
}

static bool follows(const char *label, const char *before)
{
	const char *number = number_of(before);

	return number[0] && streq(label, p2p_label("%.*s%lu", (int)(number - before), before,
						   strtoul(number, NULL, 10) + 1)
						 .text);
}

const char *p2p_labels_abridge(struct p2p_arena *arena, struct p2p_strings labels)
{
	struct p2p_strings runs = {};

	for (size_t first = 0, last; first < labels.count; first = last + 1) {
		const char *run = labels.items[first];

		last = first;
		while (last + 1 < labels.count &&
		       follows(labels.items[last + 1], labels.items[last]))
			last++;
		if (last > first)
			run = p2p_format(arena, "%s-%s", run, number_of(labels.items[last]));
		P2P_APPEND(arena, runs, run);
	}
	/* Addresses are long, so a line must be able to break between them. */
	return p2p_join(arena, runs, runs.count && strchr(runs.items[0], ':') ? ", " : ",");
}
