/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * A search by branch and bound. Adding a GPU never improves a set's cost, so a set that is already
 * no better than the best is not extended. The most promising GPU is always added first.
 */

#include "job/best.h"
#include "job/links.h"

/* How many pairs may be weighed: for the sets that start with one GPU, and in all. */
#define WORK_FOR_EACH_START 200000
#define WORK_IN_ALL 4000000

/* Of the ceiling, in percent. That leaves out the link between nodes, which Linux does not show. */
#define SHARE_ACROSS_NODES 40U

/* In the order in which they count. Lower is better. */
enum criterion {
	WORST_VERDICT,
	BUSY_GPUS,
	SLOWEST_PAIR, /* the time that it should take */
	BUSIEST_LINK, /* the time that it takes when each GPU sends to each other one */
	NUMA_NODES,
	NIC_DISTANCE,
	CRITERIA,
};

struct cost {
	uint64_t of[CRITERIA];
};

struct link {
	uint64_t time; /* for one flow */
	uint64_t flows;
};

struct link_list {
	struct link **items;
	size_t count;
};

struct edge {
	uint64_t rank, time;
	struct link_list links; /* those that its two flows cross upwards */
	bool is_ruled_out;
};

/* A GPU that could be added, and the cost of the set with it. */
struct option {
	size_t gpu;
	struct cost cost;
};

/* The GPUs that may follow those before them in the set, best first. */
struct level {
	struct option *options;
	size_t count, taken;
};

struct search {
	struct p2p_job_gpus gpus;
	struct edge *edges; /* a row for each GPU */
	uint64_t *nic_distances;
	size_t wanted;
	struct level *levels;
	size_t *set, size;
	size_t *best;
	struct cost best_cost;
	bool has_best;
	uint64_t work;
};

static int compare_costs(const struct cost *a, const struct cost *b)
{
	for (size_t i = 0; i < CRITERIA; i++)
		if (a->of[i] != b->of[i])
			return COMPARE(a->of[i], b->of[i]);
	return 0;
}

static int compare_options(const void *a, const void *b)
{
	const struct option *x = a, *y = b;

	return compare_costs(&x->cost, &y->cost) ?: COMPARE(x->gpu, y->gpu);
}

static unsigned share_to_expect(const struct p2p_report_pair *pair)
{
	if (p2p_report_actual_turn(pair))
		return P2P_SHARE_NORMAL;
	return pair->relation == P2P_SYS ? SHARE_ACROSS_NODES : P2P_SHARE_NORMAL_THROUGH_CPU;
}

/* A refused pair is slow, but an unsafe one ends all P2P. */
static uint64_t rank_of(const struct p2p_job_pair *pair)
{
	return pair->harms_library ? P2P_VERDICT_REFUSED + 1 : pair->judged->verdict;
}

static uint64_t time_at(uint64_t rate)
{
	return rate ? UINT32_MAX / rate : 0;
}

static uint64_t time_of(const struct p2p_report_pair *pair)
{
	if (pair->transport != P2P_TRANSPORT_PCIE)
		return 0;
	return time_at((uint64_t)MAX(pair->ceiling_mb_per_s, 1) * share_to_expect(pair));
}

static void make_edges(struct search *s, struct p2p_arena *arena, const struct p2p_job_host *host)
{
	const struct p2p_report *report = host->report;
	struct link *links = p2p_alloc(arena, report->tree.count, sizeof(*links));
	struct p2p_way_up *ways = p2p_alloc(arena, s->gpus.count, sizeof(*ways));

	if (!links || !ways)
		return;
	for (size_t i = 0; i < s->gpus.count; i++)
		ways[i] = p2p_way_up(arena, report, s->gpus.items[i]->peer->address);
	for (size_t a = 0; a < s->gpus.count && !arena->failed; a++)
		for (size_t b = 0; b < a; b++) {
			const struct p2p_job_pair *pair =
				p2p_job_pair(host, s->gpus.items[a], s->gpus.items[b]);
			struct edge edge = { rank_of(pair), time_of(pair->judged),
					     .is_ruled_out = pair->are_unlike };
			const size_t ends[] = { a, b };

			for (size_t i = 0; i < ELEMENTS(ends); i++) {
				const struct p2p_way_up way =
					p2p_way_up_for(ways[ends[i]], pair->judged);

				EACH(step, way) {
					struct link *link = &links[step->hop - report->tree.items];

					link->time = time_at(step->mb_per_s);
					if (link->time)
						P2P_APPEND(arena, edge.links, link);
				}
			}
			s->edges[a * s->gpus.count + b] = s->edges[b * s->gpus.count + a] = edge;
		}
}

static const struct edge *edge_to(const struct search *s, size_t gpu, size_t member)
{
	return &s->edges[gpu * s->gpus.count + s->set[member]];
}

/* Adds the GPU to the set, whose cost was `cost`, and returns the new cost. */
static struct cost add(struct search *s, size_t gpu, struct cost cost)
{
	bool is_on_new_node = true;

	for (size_t member = 0; member < s->size; member++) {
		const struct edge *edge = edge_to(s, gpu, member);

		cost.of[WORST_VERDICT] = MAX(cost.of[WORST_VERDICT], edge->rank);
		cost.of[SLOWEST_PAIR] = MAX(cost.of[SLOWEST_PAIR], edge->time);
		EACH(link, edge->links) {
			(*link)->flows++;
			cost.of[BUSIEST_LINK] =
				MAX(cost.of[BUSIEST_LINK], (*link)->flows * (*link)->time);
		}
		is_on_new_node &= s->gpus.items[gpu]->peer->numa_node !=
				  s->gpus.items[s->set[member]]->peer->numa_node;
	}
	cost.of[BUSY_GPUS] += s->gpus.items[gpu]->is_busy;
	cost.of[NUMA_NODES] += is_on_new_node;
	cost.of[NIC_DISTANCE] += s->nic_distances[gpu];
	s->work += s->size;
	s->set[s->size++] = gpu;
	return cost;
}

static void remove_last(struct search *s)
{
	size_t gpu = s->set[--s->size];

	for (size_t member = 0; member < s->size; member++)
		EACH(link, edge_to(s, gpu, member)->links)
			(*link)->flows--;
}

static bool is_promising(const struct search *s, const struct cost *cost)
{
	return !s->has_best || compare_costs(cost, &s->best_cost) < 0;
}

/* Fills the next level from the options that this one has not yet taken. */
static void descend(struct search *s, const struct level *level, struct cost cost)
{
	struct level *next = &s->levels[s->size];

	next->count = next->taken = 0;
	for (size_t i = level->taken; i < level->count; i++) {
		struct option option = { level->options[i].gpu };

		if (s->size && edge_to(s, option.gpu, s->size - 1)->is_ruled_out)
			continue;
		option.cost = add(s, option.gpu, cost);
		remove_last(s);
		if (is_promising(s, &option.cost))
			next->options[next->count++] = option;
	}
	qsort(next->options, next->count, sizeof(*next->options), compare_options);
}

/* A set is always completed, so that work which has been started gives an answer. */
static bool may_take_next(const struct search *s, const struct level *level, uint64_t work_at_start)
{
	if (level->count - level->taken < s->wanted - s->size ||
	    !is_promising(s, &level->options[level->taken].cost))
		return false;
	if (!s->size)
		return !s->has_best || s->work < WORK_IN_ALL;
	return !level->taken || s->work - work_at_start < WORK_FOR_EACH_START;
}

static void run(struct search *s)
{
	uint64_t work_at_start = 0;

	for (;;) {
		struct level *level = &s->levels[s->size];

		if (!may_take_next(s, level, work_at_start)) {
			if (!s->size)
				return;
			remove_last(s);
			continue;
		}
		if (!s->size)
			work_at_start = s->work;

		const struct option *option = &level->options[level->taken++];
		add(s, option->gpu, option->cost);
		if (s->size < s->wanted) {
			descend(s, level, option->cost);
			continue;
		}
		memcpy(s->best, s->set, s->wanted * sizeof(*s->set));
		s->best_cost = option->cost;
		s->has_best = true;
		remove_last(s);
	}
}

static uint64_t nic_distance(const struct p2p_job_host *host, const struct p2p_job_gpu *gpu)
{
	const struct p2p_report_pair *path = p2p_job_nic(host, gpu);

	return path && path->verdict < P2P_VERDICT_UNSAFE ? path->relation : P2P_SYS + 1;
}

struct p2p_job_gpus p2p_job_best(const struct p2p_job_host *host, struct p2p_job_gpus gpus,
				 size_t count)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_job_gpus best = {};

	if (!count || count > gpus.count)
		return best;

	struct level all = { p2p_alloc(&scratch, gpus.count, sizeof(*all.options)), gpus.count };
	struct search s = {
		.gpus = gpus,
		.edges = p2p_alloc(&scratch, gpus.count * gpus.count, sizeof(*s.edges)),
		.nic_distances = p2p_alloc(&scratch, gpus.count, sizeof(*s.nic_distances)),
		.wanted = count,
		.levels = p2p_alloc(&scratch, count, sizeof(*s.levels)),
		.set = p2p_alloc(&scratch, count, sizeof(*s.set)),
		.best = p2p_alloc(&scratch, count, sizeof(*s.best)),
	};
	for (size_t i = 0; i < count && !scratch.failed; i++)
		s.levels[i].options = p2p_alloc(&scratch, gpus.count, sizeof(*all.options));
	if (!scratch.failed)
		make_edges(&s, &scratch, host);
	host->arena->failed |= scratch.failed;
	if (scratch.failed)
		return best;

	for (size_t i = 0; i < gpus.count; i++) {
		all.options[i].gpu = i;
		s.nic_distances[i] = nic_distance(host, gpus.items[i]);
	}
	descend(&s, &all, (struct cost){});
	run(&s);
	for (size_t gpu = 0; s.has_best && gpu < gpus.count; gpu++)
		for (size_t i = 0; i < count; i++)
			if (s.best[i] == gpu)
				P2P_APPEND(host->arena, best, gpus.items[gpu]);
	return best;
}
