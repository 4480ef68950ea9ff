/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "transfer.h"
#include "options.h"

#define MOST_GROUPS 2048U

/* An idle link is slow, and takes a moment of traffic to speed up. */
#define WARM_UP_TIME (100 * MSEC)
#define MEASURING_TIME (50 * MSEC)
#define MOST_MOVES 32

struct transfer {
	enum p2p_way way;
	struct flow flows[P2P_MOST_WORKERS]; /* no two have one source, or one target */
	size_t count;
};

#define EACH_FLOW(flow, t)                                                                         \
	for (const struct flow *flow = (t)->flows; flow < (t)->flows + (t)->count; flow++)

void transfer_launch(struct gpu *gpu, uint64_t *to, const uint64_t *from)
{
	uint64_t blocks = options.size / BLOCK_BYTES;
	unsigned groups = (unsigned)MIN(MOST_GROUPS, (blocks + GROUP_SIZE - 1) / GROUP_SIZE);
	const uint64_t arguments[] = { (uintptr_t)to, (uintptr_t)from, blocks,
				       (uint64_t)groups * GROUP_SIZE };

	runtime->launch(gpu, KERNEL_MOVE, groups, arguments);
}

static struct end *mover_of(const struct transfer *t, const struct flow *flow)
{
	return t->way == P2P_WAY_READ ? flow->to : flow->from;
}

static void copy(const struct flow *flow, size_t size)
{
	runtime->copy(flow->to->gpu, flow->to->target, flow->from->gpu, flow->from->source, size);
}

static void move_all(const void *userdata)
{
	const struct transfer *t = userdata;

	if (t->way == P2P_WAY_COPY) {
		copy(t->flows, options.size);
		return;
	}
	EACH_FLOW(flow, t)
		transfer_launch(mover_of(t, flow)->gpu, flow->to->target, flow->from->source);
	EACH_FLOW(flow, t)
		runtime->wait(mover_of(t, flow)->gpu);
}

/* Returns MB/s, which is bytes a microsecond. */
static uint64_t keep_moving(void (*move_once)(const void *userdata), const void *userdata,
			    uint64_t bytes, uint64_t duration)
{
	uint64_t began = p2p_now(), moves = 0, took;

	do {
		move_once(userdata);
		moves++;
		took = p2p_now() - began;
	} while (took < duration && moves < MOST_MOVES);
	return moves * bytes / MAX(took, 1);
}

void transfer_time(void (*move_once)(const void *userdata), const void *userdata, uint64_t bytes)
{
	if (flows_need_warming())
		keep_moving(move_once, userdata, bytes, WARM_UP_TIME);

	uint64_t rate = keep_moving(move_once, userdata, bytes, MEASURING_TIME);
	tell_fact("rate %ju", (uintmax_t)MAX(rate, 1));
}

static void tell_replays(const struct transfer *t)
{
	EACH_FLOW(flow, t) {
		end_tell_replays(flow->from);
		end_tell_replays(flow->to);
	}
}

static void answer_damage(const struct transfer *t, const struct flow *flow,
			  const struct damage *damage, const char *when)
{
	struct end *from = flow->from;
	bool is_source_damaged =
		end_inspect(from, from->source, options.size, pattern_of(from->seed)).wrong;
	const char *which = t->count > 1 ? failure("from %s to %s, ", from->address.text,
						   flow->to->address.text)
					 : "";

	tell_replays(t);
	answer(P2P_RESULT_CORRUPT, "%s%s%s%s", which, when, damage_describe(damage).text,
	       is_source_damaged
		       ? "; the source is damaged too, so suspect its memory or its link to the host"
		       : "");
	from->is_filled = !is_source_damaged;
}

/* These two answer and return false if data is damaged. */
static bool check_targets(const struct transfer *t, const char *when)
{
	EACH_FLOW(flow, t) {
		struct damage damage = end_inspect(flow->to, flow->to->target, options.size,
						   pattern_of(flow->from->seed));

		if (damage.wrong) {
			answer_damage(t, flow, &damage, when);
			return false;
		}
	}
	return true;
}

static bool check_one_move(const struct transfer *t, const char *when)
{
	EACH_FLOW(flow, t)
		end_set(flow->to, flow->to->target, options.size, (uint8_t)POISON);
	move_all(t);
	return check_targets(t, when);
}

/*
 * Repeated moves can fill in what one of them lost. So single moves are checked too: the first, and
 * one on the warm link. Flows that run together have each passed the earlier checks alone.
 */
static bool move_and_check(const struct transfer *t)
{
	bool is_alone = t->count == 1;

	tell_phase(P2P_PHASE_MOVING);
	if (is_alone && !check_one_move(t, ""))
		return false;
	transfer_time(move_all, t, t->count * options.size);
	if (is_alone && !check_targets(t, "at full speed, "))
		return false;
	return check_one_move(t, is_alone ? "once warm, " : "");
}

static void time_small_copies(const struct flow *flow)
{
	uint64_t began = p2p_now();

	for (unsigned i = 0; i < MOST_MOVES; i++)
		copy(flow, BLOCK_BYTES);
	tell_fact("latency %ju", (uintmax_t)(p2p_now() - began) * 1000 / MOST_MOVES);
}

static void run_transfer(enum p2p_way way, const char **words)
{
	struct transfer t = { way };

	do {
		t.flows[t.count++] = flow_get(words);
		words += 2;
	} while (words[0] && words[1] && t.count < ELEMENTS(t.flows));
	if (!flows_connect(t.flows, t.count))
		return;
	EACH_FLOW(flow, &t) {
		if (way != P2P_WAY_COPY && !end_load_kernels(mover_of(&t, flow)))
			return;
		end_fill_source(flow->from);
	}
	if (!move_and_check(&t))
		return;
	if (way == P2P_WAY_COPY)
		time_small_copies(t.flows);
	tell_replays(&t);
	answer(P2P_RESULT_OK, NULL);
}

void transfer_write(const char **words)
{
	run_transfer(P2P_WAY_WRITE, words);
}

void transfer_read(const char **words)
{
	run_transfer(P2P_WAY_READ, words);
}

void transfer_copy(const char **words)
{
	run_transfer(P2P_WAY_COPY, words);
}
