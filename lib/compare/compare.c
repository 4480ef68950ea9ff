/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "compare/compare.h"

/* One machine's value for the trait that is being compared. */
struct vote {
	size_t machine;
	struct p2p_trait trait;
};

struct comparison {
	struct p2p_arena *arena;
	const struct p2p_traits *machines;
	size_t count;
	size_t *next; /* for each machine, the index of its first trait not yet compared */
	struct vote *votes;
	size_t vote_count;
	struct p2p_differences differences;
};

/* NULL once all of the machine's traits have been compared. */
static const struct p2p_trait *next_trait(const struct comparison *c, size_t machine)
{
	const struct p2p_traits *traits = &c->machines[machine];

	return c->next[machine] < traits->count ? &traits->items[c->next[machine]] : NULL;
}

static const struct p2p_trait *earliest_next_trait(const struct comparison *c)
{
	const struct p2p_trait *earliest = NULL;

	for (size_t i = 0; i < c->count; i++) {
		const struct p2p_trait *trait = next_trait(c, i);

		if (trait && (!earliest || p2p_trait_order(trait, earliest) < 0))
			earliest = trait;
	}
	return earliest;
}

static bool would_list(const struct p2p_traits *machine, enum p2p_aspect aspect)
{
	if (aspect == P2P_ASPECT_PEER)
		return machine->lists_every_peer;
	return aspect == P2P_ASPECT_NIC && machine->lists_every_nic;
}

static void collect_votes(struct comparison *c, const struct p2p_trait *topic)
{
	const struct p2p_trait missing = { topic->aspect, 1, topic->subject, "missing" };

	c->vote_count = 0;
	for (size_t i = 0; i < c->count; i++) {
		const struct p2p_trait *trait = next_trait(c, i);

		if (trait && p2p_trait_order(trait, topic) == 0) {
			c->votes[c->vote_count++] = (struct vote){ i, *trait };
			c->next[i]++;
		} else if (would_list(&c->machines[i], topic->aspect)) {
			c->votes[c->vote_count++] = (struct vote){ i, missing };
		}
	}
}

static int vote_order(const void *a, const void *b)
{
	const struct vote *x = a, *y = b;

	return strcmp(x->trait.value, y->trait.value) ?: COMPARE(x->machine, y->machine);
}

static const struct vote *count_votes(struct comparison *c)
{
	const struct vote *winner = c->votes, *first = c->votes;
	ptrdiff_t most = 0;

	qsort(c->votes, c->vote_count, sizeof(*c->votes), vote_order);
	for (const struct vote *vote = first; vote < c->votes + c->vote_count; vote++) {
		if (!streq(vote->trait.value, first->trait.value))
			first = vote;

		ptrdiff_t count = vote - first + 1;
		if (count > most || (count == most && first->machine < winner->machine)) {
			winner = first;
			most = count;
		}
	}
	return winner;
}

static int difference_order(const void *a, const void *b)
{
	const struct p2p_difference *x = a, *y = b;

	return COMPARE(x->machine, y->machine) ?: p2p_trait_order(&x->found, &y->found);
}

struct p2p_differences p2p_compare(struct p2p_arena *arena, const struct p2p_traits *machines,
				   size_t count)
{
	struct comparison c = { arena, machines, count,
				.next = p2p_alloc(arena, count, sizeof(*c.next)),
				.votes = p2p_alloc(arena, count, sizeof(*c.votes)) };

	if (!c.next || !c.votes)
		return c.differences;
	for (const struct p2p_trait *topic; (topic = earliest_next_trait(&c));) {
		collect_votes(&c, topic);

		const struct vote *winner = count_votes(&c);
		for (const struct vote *vote = c.votes; vote < c.votes + c.vote_count; vote++)
			if (!streq(vote->trait.value, winner->trait.value))
				P2P_APPEND(arena, c.differences,
					   (struct p2p_difference){ vote->machine, vote->trait,
								    winner->trait });
	}
	if (c.differences.count)
		qsort(c.differences.items, c.differences.count, sizeof(*c.differences.items),
		      difference_order);
	return c.differences;
}
