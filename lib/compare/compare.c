/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "compare/compare.h"

/* What one machine says about one thing. */
struct vote {
	size_t machine;
	struct p2p_trait trait;
};

struct comparison {
	struct p2p_arena *arena;
	const struct p2p_traits *machines;
	size_t count;
	size_t *next;       /* for each machine, the index of its first trait not yet compared */
	struct vote *votes; /* on the thing in hand */
	size_t vote_count;
	struct p2p_differences differences;
};

/* NULL once it has no more. */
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

static const char *topic_of(struct p2p_arena *arena, const struct p2p_trait *trait)
{
	const struct p2p_subject *subject = trait->subject;
	const char *noun = p2p_aspects[trait->aspect].noun;

	if (!subject->name)
		return noun;
	if (noun)
		return p2p_format(arena, "%s's %s", subject->name, noun);
	if (trait->aspect == P2P_ASPECT_NIC)
		return p2p_format(arena, "the NIC at %s", subject->device);

	/* Once a GPU is lost, the next one has its label. */
	if (trait->aspect == P2P_ASPECT_PEER)
		return p2p_format(arena, "%s at %s", subject->name, subject->device);
	return subject->name;
}

const char *p2p_difference_as_change(struct p2p_arena *arena,
				     const struct p2p_difference *difference)
{
	const struct p2p_trait *new = &difference->found, *old = &difference->expected;
	const char *prefix = p2p_aspects[new->aspect].prefix;

	if (new->aspect == P2P_ASPECT_PEER || new->aspect == P2P_ASPECT_NIC)
		return p2p_format(arena, "%s is now %s", topic_of(arena, new), new->value);
	return p2p_format(arena, "%s %s%s to %s%s", topic_of(arena, new), prefix, old->value,
			  prefix, new->value);
}

const char *p2p_difference_as_oddity(struct p2p_arena *arena,
				     const struct p2p_difference *difference)
{
	const struct p2p_trait *odd = &difference->found;
	const char *prefix = p2p_aspects[odd->aspect].prefix;

	return p2p_format(arena, "%s is %s%s, the rest %s%s", topic_of(arena, odd), prefix,
			  odd->value, prefix, difference->expected.value);
}
