/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * In round N, each GPU writes to the one N places further on. So every direction is run beside
 * others, and in some round all flows that can share a link do.
 */

#include "trial/load.h"
#include "model/link.h"
#include "trial/keep-group.h"
#include "trial/watch.h"

/* One direction of the link above a hop. */
struct lane {
	const struct p2p_report_hop *hop;
	bool is_upwards;
	size_t flows;
};

struct round {
	struct p2p_strings ends; /* from and to, of each flow */
	LIST(struct lane) lanes;
	bool crosses_cpu, has_flow_without_ceiling;
};

static void add_to_lane(struct p2p_arena *arena, struct round *round, struct lane added)
{
	EACH(lane, round->lanes)
		if (lane->hop == added.hop && lane->is_upwards == added.is_upwards) {
			lane->flows++;
			return;
		}
	P2P_APPEND(arena, round->lanes, added);
}

static void add_lanes(const struct p2p_test_run *run, struct round *round, const char *end,
		      const char *turn, bool is_upwards)
{
	for (const struct p2p_report_hop *hop = p2p_report_find_hop(run->report, end);
	     hop && !streq(hop->address, turn); hop = p2p_report_find_hop(run->report, hop->parent))
		if (hop->link && hop->link->max_generation > 0 && hop->link->max_width > 0)
			add_to_lane(run->arena, round, (struct lane){ hop, is_upwards, 1 });
}

static void add_flow(const struct p2p_test_run *run, struct round *round,
		     const struct p2p_trial *trial)
{
	const char *turn = p2p_report_actual_turn(trial->pair);

	P2P_APPEND(run->arena, round->ends, trial->from->address);
	P2P_APPEND(run->arena, round->ends, trial->to->address);
	if (!trial->ceiling) {
		round->has_flow_without_ceiling = true;
		return;
	}
	add_lanes(run, round, trial->from->address, turn, true);
	add_lanes(run, round, trial->to->address, turn, false);
	round->crosses_cpu |= !turn;
}

/* At its best speed and width, so that a link that has trained badly shows as slow. */
static uint64_t capacity_of(const struct lane *lane)
{
	const struct p2p_report_link *link = lane->hop->link;

	return p2p_link_mb_per_s((unsigned)link->max_generation, (unsigned)link->max_width);
}

/* All flows move the same amount, so the round lasts as long as those on the busiest link take. */
static void find_ceiling(const struct round *round, struct p2p_load *load)
{
	EACH(lane, round->lanes) {
		uint64_t ceiling = load->flows * capacity_of(lane) / lane->flows;

		if (ceiling && (!load->ceiling || ceiling < load->ceiling)) {
			load->ceiling = ceiling;
			load->limit = lane->hop;
			load->flows_on_limit = lane->flows;
		}
	}
	load->crosses_cpu = round->crosses_cpu;
}

static struct p2p_load run_round(struct p2p_test_run *run, struct p2p_watch *watch,
				 struct p2p_gpus gpus, size_t shift)
{
	struct p2p_load load = { gpus };
	struct round round = {};

	for (size_t i = 0; i < gpus.count; i++) {
		const struct p2p_trial *trial = p2p_trials_find(
			run->trials, gpus.items[i], gpus.items[(i + shift) % gpus.count]);

		if (p2p_trial_writes_intact(trial))
			add_flow(run, &round, trial);
	}
	load.flows = round.ends.count / 2;
	if (load.flows < 2)
		return load;

	p2p_run_begin(run, "[%zu/%zu] all GPUs at once", shift, gpus.count - 1);

	const struct p2p_reply reply =
		p2p_run_command(run, 0, "write %s", p2p_join(run->arena, round.ends, " "));
	p2p_watch_take(watch, &reply, !round.has_flow_without_ceiling);
	load.result = reply.result;
	load.detail = reply.detail;
	load.moved_data = reply.moved_data;
	load.mb_per_s = reply.result == P2P_RESULT_OK ? p2p_reply_number(&reply, "rate") : 0;
	find_ceiling(&round, &load);
	if (p2p_rate_is_below(load.mb_per_s, load.flows * p2p_run_size(run), load.ceiling,
			      P2P_SHARE_SLOW))
		load.result = P2P_RESULT_SLOW;
	return load;
}

/* On a tie, the round with the tightest link tells the most. */
static bool is_worse(const struct p2p_load *a, const struct p2p_load *b)
{
	if (a->result != b->result)
		return a->result > b->result;
	if (a->ceiling * b->flows != b->ceiling * a->flows && a->ceiling && b->ceiling)
		return a->ceiling * b->flows < b->ceiling * a->flows;
	return a->mb_per_s * b->flows < b->mb_per_s * a->flows;
}

static struct p2p_gpus those_with_a_flow(struct p2p_test_run *run, struct p2p_gpus gpus)
{
	struct p2p_gpus chosen = {};

	EACH(gpu, gpus) {
		bool has_flow = false;

		EACH(trial, run->trials)
			has_flow |=
				trial->from == *gpu && trial->to && p2p_trial_writes_intact(trial);
		if (has_flow)
			P2P_APPEND(run->arena, chosen, *gpu);
	}
	return chosen;
}

static const char *describe(struct p2p_arena *arena, const struct p2p_load *load)
{
	const char *rate = p2p_format(arena, "%.1f GB/s", (double)load->mb_per_s / 1000);
	const struct p2p_report_hop *limit = load->limit;

	if (!load->mb_per_s)
		return load->detail;
	if (!limit)
		return rate;
	if (load->mb_per_s > load->ceiling)
		return p2p_format(
			arena,
			"%s, which is above the ceiling, so it did not go by the routes that p2pd sees",
			rate);

	const struct p2p_label best = p2p_link_label((unsigned)limit->link->max_generation,
						     (unsigned)limit->link->max_width);
	const char *link = p2p_format(arena, "the link from %s to %s (%s)", limit->parent,
				      limit->address, best.text);
	if (load->flows_on_limit > 1)
		link = p2p_format(arena, "%s, which %zu of the %zu flows share", link,
				  load->flows_on_limit, load->flows);
	return p2p_format(
		arena, "%s, %u%% of a ceiling of %.1f GB/s that is set by %s%s", rate,
		(unsigned)(100 * load->mb_per_s / load->ceiling), (double)load->ceiling / 1000,
		link,
		load->crosses_cpu && load->result == P2P_RESULT_SLOW
			? "; the flows cross the CPU, which may have a lower limit of its own"
			: "");
}

void p2p_load_run(struct p2p_test_run *run, struct p2p_gpus all)
{
	const struct p2p_gpus gpus = those_with_a_flow(run, all);
	struct p2p_load worst = {};
	bool is_complete = true;

	if (gpus.count < 2)
		return;

	const struct p2p_group_test running = p2p_group_note_start(run, P2P_GROUP_LOAD, gpus);
	struct p2p_watch watch = p2p_watch_start(run, gpus);
	for (size_t shift = 1; shift < gpus.count && worst.result <= P2P_RESULT_SLOW; shift++) {
		const struct p2p_load round = run_round(run, &watch, gpus, shift);

		is_complete &= round.flows < 2 || round.result != P2P_RESULT_SKIPPED;
		if (is_worse(&round, &worst))
			worst = round;
	}
	if (worst.result > P2P_RESULT_OK || (worst.result && is_complete)) {
		run->load = worst;
		run->load.detail = describe(run->arena, &worst);
		run->load.errors = p2p_watch_describe(&watch, worst.result);
		p2p_load_keep(run);
	}
	p2p_group_drop_note(run, &running);
}
