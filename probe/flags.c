/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "flags.h"
#include "end.h"

#define ROUNDS 256

struct side {
	const struct end *player; /* for the host, the processor plays */
	const struct end *owner;  /* of the mailbox */
	uint64_t *mailbox;
};

/* Returns how long it took. */
static uint64_t play(const struct side sides[2], uint64_t rounds)
{
	for (size_t i = 0; i < 2; i++)
		end_set(sides[i].owner, sides[i].mailbox, MAILBOX_BYTES, 0);

	uint64_t began = p2p_now();
	for (size_t i = 0; i < 2; i++) {
		const uint64_t arguments[] = { (uintptr_t)sides[i].mailbox,
					       (uintptr_t)sides[!i].mailbox, rounds, i };

		if (sides[i].player->gpu)
			runtime->launch(sides[i].player->gpu, KERNEL_PING_PONG, 1, arguments);
	}
	for (size_t i = 0; i < 2; i++)
		if (!sides[i].player->gpu)
			ping_pong(sides[i].mailbox, sides[!i].mailbox, rounds, i);
	for (size_t i = 0; i < 2; i++)
		if (sides[i].player->gpu)
			runtime->wait(sides[i].player->gpu);
	return p2p_now() - began;
}

static uint64_t rounds_done(const struct side sides[2])
{
	return end_fetch(sides[1].owner, sides[1].mailbox, MAILBOX_BYTES)[MAILBOX_ROUNDS];
}

/* If a flag is lost, this answers so and returns false. */
static bool play_and_check(const struct side sides[2], uint64_t rounds, uint64_t *ret_took)
{
	*ret_took = play(sides, rounds);

	/* A miss in the first round may only mean that one kernel started late. */
	if (!rounds_done(sides))
		*ret_took = play(sides, rounds);

	uint64_t done = rounds_done(sides);
	if (done != rounds)
		answer(P2P_RESULT_HANG,
		       "a flag that one side wrote never showed at the other, in round %ju of %ju; NCCL and RCCL would wait for ever",
		       (uintmax_t)done + 1, (uintmax_t)rounds);
	return done == rounds;
}

/* The host cannot write to a GPU, and so keeps both mailboxes. */
static struct side side_of(const struct end *player, const struct end *other)
{
	if (player->gpu && other->gpu)
		return (struct side){ player, player,
				      runtime->allocate(player->gpu, MAILBOX_BYTES,
							MEMORY_COHERENT) };
	return (struct side){ player, player->gpu ? other : player,
			      runtime->allocate(player->gpu ?: other->gpu, MAILBOX_BYTES,
						MEMORY_HOST) };
}

void flags_exchange(const char **words)
{
	const struct flow flow = flow_get(words);
	uint64_t overhead, took;

	if (!flows_connect(&flow, 1) || !end_load_kernels(flow.from) || !end_load_kernels(flow.to))
		return;

	const struct side sides[] = { side_of(flow.from, flow.to), side_of(flow.to, flow.from) };
	if (!sides[0].mailbox || !sides[1].mailbox) {
		answer(P2P_RESULT_SKIPPED,
		       "no flags were exchanged, for want of fine-grained memory");
		return;
	}

	/* The first launch loads the kernel, and the second shows what a launch costs. */
	tell_phase(P2P_PHASE_MOVING);
	if (!play_and_check(sides, 1, &took) || !play_and_check(sides, 1, &overhead) ||
	    !play_and_check(sides, ROUNDS + 1, &took))
		return;
	if (took > overhead)
		tell_fact("latency %ju", (uintmax_t)(took - overhead) * 1000 / ROUNDS / 2);
	answer(P2P_RESULT_OK, NULL);
}
