/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <sys/random.h>

#include "pattern.h"
#include "transfer.h"

#define STAGING_BYTES (4 * MIB)
#define MOST_GROUPS 2048U

/* An idle link is slow, and takes a moment of traffic to speed up. */
#define WARM_UP_TIME (100 * MSEC)
#define MEASURING_TIME (50 * MSEC)
#define MOST_MOVES 32

#define ROUNDS 256

enum way {
	WAY_COPY,
	WAY_WRITE,
	WAY_READ,
};

static const char *const way_names[] = { "copy engine", "kernel writes", "kernel reads" };

struct buffer {
	struct gpu *owner;
	uint64_t *words;
};

struct transfer {
	const struct runtime *runtime;
	size_t size;
	uint64_t seed;
	struct buffer from, to;
	uint64_t *staging; /* the host's window on a GPU's buffer */
	bool is_warm;
};

/*
 * A buffer is filled and checked only through its owner, so that the path under test plays no part.
 */
static void store(const struct transfer *t, struct buffer buffer, size_t offset, size_t size)
{
	char *at = (char *)buffer.words + offset;

	if (buffer.owner)
		t->runtime->copy(buffer.owner, at, NULL, t->staging, size);
	else
		memcpy(at, t->staging, size);
}

static const uint64_t *fetch(const struct transfer *t, struct buffer buffer, size_t offset,
			     size_t size)
{
	const uint64_t *at = buffer.words + offset / sizeof(uint64_t);

	if (!buffer.owner)
		return at;
	t->runtime->copy(NULL, t->staging, buffer.owner, at, size);
	return t->staging;
}

static size_t chunk_at(const struct transfer *t, size_t offset)
{
	return MIN(STAGING_BYTES, t->size - offset);
}

static void fill_source(const struct transfer *t)
{
	for (size_t offset = 0; offset < t->size; offset += STAGING_BYTES) {
		size_t size = chunk_at(t, offset);

		pattern_fill(t->seed, offset / sizeof(uint64_t), t->staging,
			     size / sizeof(uint64_t));
		store(t, t->from, offset, size);
	}
}

static void poison_target(const struct transfer *t)
{
	memset(t->staging, (uint8_t)POISON, chunk_at(t, 0));
	for (size_t offset = 0; offset < t->size; offset += STAGING_BYTES)
		store(t, t->to, offset, chunk_at(t, offset));
}

static struct damage inspect(const struct transfer *t, struct buffer buffer)
{
	struct damage damage = {};

	for (size_t offset = 0; offset < t->size; offset += STAGING_BYTES) {
		size_t size = chunk_at(t, offset);

		pattern_check(t->seed, offset / sizeof(uint64_t), fetch(t, buffer, offset, size),
			      size / sizeof(uint64_t), &damage);
	}
	return damage;
}

static void check_target(const struct transfer *t, enum way way, const char *when)
{
	struct damage damage = inspect(t, t->to);
	char text[256];

	if (!damage.wrong)
		return;
	damage_describe(&damage, text, sizeof(text));
	conclude(
		P2P_RESULT_CORRUPT, "%s%s: %s%s", way_names[way], when, text,
		inspect(t, t->from).wrong
			? "; the source is damaged too, so suspect its memory or its link to the host"
			: "");
}

static void move_once(const struct transfer *t, enum way way)
{
	if (way == WAY_COPY) {
		t->runtime->copy(t->to.owner, t->to.words, t->from.owner, t->from.words, t->size);
		return;
	}

	struct gpu *gpu = way == WAY_WRITE ? t->from.owner : t->to.owner;
	uint64_t blocks = t->size / BLOCK_BYTES;
	unsigned groups = (unsigned)MIN(MOST_GROUPS, (blocks + GROUP_SIZE - 1) / GROUP_SIZE);
	const uint64_t arguments[] = { (uintptr_t)t->to.words, (uintptr_t)t->from.words, blocks,
				       (uint64_t)groups * GROUP_SIZE };

	t->runtime->launch(gpu, KERNEL_MOVE, groups, arguments);
	t->runtime->wait(gpu);
}

/* Returns MB/s, which is bytes a microsecond. */
static uint64_t keep_moving(const struct transfer *t, enum way way, uint64_t duration)
{
	uint64_t began = p2p_now(), moves = 0, took;

	do {
		move_once(t, way);
		moves++;
		took = p2p_now() - began;
	} while (took < duration && moves < MOST_MOVES);
	return moves * t->size / MAX(took, 1);
}

/*
 * Repeated moves can fill in what one of them lost. So single moves are checked too: the first, and
 * one on the warm link.
 */
static void test_way(struct transfer *t, enum way way)
{
	tell(P2P_PROBE_PHASE, P2P_PHASE_MOVING " by %s", way_names[way]);
	poison_target(t);
	move_once(t, way);
	check_target(t, way, "");

	tell(P2P_PROBE_PHASE, "timing the %s", way_names[way]);
	if (!t->is_warm)
		keep_moving(t, way, WARM_UP_TIME);
	t->is_warm = true;

	uint64_t rate = keep_moving(t, way, MEASURING_TIME);
	check_target(t, way, ", at full speed");
	poison_target(t);
	move_once(t, way);
	check_target(t, way, ", once warm");
	tell(P2P_PROBE_RATE, "%ju %s", (uintmax_t)rate, way_names[way]);
}

/* Returns how long it took. The processor plays the host's side. */
static uint64_t play_ping_pong(const struct transfer *t, const struct buffer mailboxes[2],
			       uint64_t rounds)
{
	struct gpu *const players[] = { t->from.owner, t->to.owner };

	memset(t->staging, 0, MAILBOX_BYTES);
	for (size_t side = 0; side < 2; side++)
		store(t, mailboxes[side], 0, MAILBOX_BYTES);

	uint64_t began = p2p_now();
	for (size_t side = 0; side < 2; side++) {
		const uint64_t arguments[] = { (uintptr_t)mailboxes[side].words,
					       (uintptr_t)mailboxes[!side].words, rounds, side };

		if (players[side])
			t->runtime->launch(players[side], KERNEL_PING_PONG, 1, arguments);
	}
	for (size_t side = 0; side < 2; side++)
		if (!players[side])
			ping_pong(mailboxes[side].words, mailboxes[!side].words, rounds, side);
	for (size_t side = 0; side < 2; side++)
		if (players[side])
			t->runtime->wait(players[side]);
	return p2p_now() - began;
}

static uint64_t rounds_done(const struct transfer *t, const struct buffer mailboxes[2])
{
	return fetch(t, mailboxes[1], 0, MAILBOX_BYTES)[MAILBOX_ROUNDS];
}

/* Returns how long it took, or concludes that a flag was lost. */
static uint64_t exchange_flags(const struct transfer *t, const struct buffer mailboxes[2],
			       uint64_t rounds)
{
	uint64_t took = play_ping_pong(t, mailboxes, rounds);

	/* A miss in the first round may only mean that one kernel started late. */
	if (!rounds_done(t, mailboxes))
		took = play_ping_pong(t, mailboxes, rounds);

	uint64_t done = rounds_done(t, mailboxes);
	if (done != rounds)
		conclude(
			P2P_RESULT_HANG,
			"a flag that one side wrote never showed at the other, in round %ju of %ju; NCCL and RCCL would wait for ever",
			(uintmax_t)done + 1, (uintmax_t)rounds);
	return took;
}

/*
 * False if there is no memory for it. The host cannot write to a GPU, and so keeps both mailboxes.
 */
static bool time_flags(const struct transfer *t)
{
	bool between_gpus = t->from.owner && t->to.owner;
	struct buffer mailboxes[] = { { between_gpus ? t->from.owner : NULL },
				      { between_gpus ? t->to.owner : NULL } };

	for (size_t side = 0; side < 2; side++) {
		mailboxes[side].words =
			t->runtime->allocate(mailboxes[side].owner, MAILBOX_BYTES, MEMORY_COHERENT);
		if (!mailboxes[side].words)
			return false;
	}

	tell(P2P_PROBE_PHASE, P2P_PHASE_FLAGS);

	/* The first launch loads the kernel, and the second shows what a launch costs. */
	exchange_flags(t, mailboxes, 1);
	uint64_t overhead = exchange_flags(t, mailboxes, 1);
	uint64_t took = exchange_flags(t, mailboxes, ROUNDS + 1);
	if (took > overhead)
		tell(P2P_PROBE_LATENCY, "%ju", (uintmax_t)(took - overhead) * 1000 / ROUNDS / 2);
	return true;
}

static void time_small_copies(const struct transfer *t)
{
	tell(P2P_PROBE_PHASE, "timing small copies");

	uint64_t began = p2p_now();
	for (unsigned i = 0; i < MOST_MOVES; i++)
		t->runtime->copy(t->to.owner, t->to.words, t->from.owner, t->from.words,
				 BLOCK_BYTES);
	tell(P2P_PROBE_LATENCY, "%ju", (uintmax_t)(p2p_now() - began) * 1000 / MOST_MOVES);
}

/* Returns NULL, or why not. */
static const char *load_kernels(const struct transfer *t)
{
	const char *why_not = NULL;

	tell(P2P_PROBE_PHASE, "loading the kernels");
	if (t->from.owner)
		why_not = t->runtime->load_kernels(t->from.owner);
	if (t->to.owner && !why_not)
		why_not = t->runtime->load_kernels(t->to.owner);
	return why_not;
}

static void test_kernels(struct transfer *t)
{
	if (t->from.owner)
		test_way(t, WAY_WRITE);
	if (t->to.owner)
		test_way(t, WAY_READ);
}

void transfer_run(const struct transfer_request *request)
{
	const struct runtime *runtime = request->runtime;
	struct transfer t = { runtime, request->size, .from.owner = request->from,
			      .to.owner = request->to };

	if (getrandom(&t.seed, sizeof(t.seed), 0) != sizeof(t.seed))
		conclude(P2P_RESULT_ERROR, "getrandom failed: %m");

	tell(P2P_PROBE_PHASE, "filling the buffers");
	t.staging = runtime->allocate(NULL, STAGING_BYTES, MEMORY_BULK);
	t.from.words = runtime->allocate(t.from.owner, t.size, MEMORY_BULK);
	t.to.words = runtime->allocate(t.to.owner, t.size, MEMORY_BULK);
	fill_source(&t);

	if (request->method != P2P_METHOD_KERNEL)
		test_way(&t, WAY_COPY);
	if (request->method == P2P_METHOD_COPY) {
		time_small_copies(&t);
		conclude(P2P_RESULT_OK, "%s", "");
	}

	const char *why_not = load_kernels(&t);
	if (why_not && request->method == P2P_METHOD_KERNEL)
		conclude(P2P_RESULT_SKIPPED, "the kernels cannot run: %s", why_not);
	if (why_not) {
		tell(P2P_PROBE_METHOD, "%s", p2p_method_names[P2P_METHOD_COPY]);
		time_small_copies(&t);
		conclude(P2P_RESULT_OK, "the kernels did not run: %s", why_not);
	}

	test_kernels(&t);
	if (time_flags(&t))
		conclude(P2P_RESULT_OK, "%s", "");
	conclude(P2P_RESULT_OK, "no flags were exchanged, for want of fine-grained memory");
}
