/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "compare/causes.h"

/* Past this many, bridges and pairs are counted and not named. */
#define MOST_NAMED 3

/* What explains what, besides verdicts. `parameter` is a part of the kernel parameter's text. */
static const struct {
	enum p2p_aspect effect, cause;
	const char *parameter;
} explanations[] = {
	{ P2P_ASPECT_IOMMU, P2P_ASPECT_CMDLINE, "iommu" },
	{ P2P_ASPECT_ACS, P2P_ASPECT_CMDLINE, "acs" },
	{ P2P_ASPECT_ACS, P2P_ASPECT_CMDLINE, "iommu=off" },
	{ P2P_ASPECT_ACS, P2P_ASPECT_LOCKDOWN },
	{ P2P_ASPECT_BAR, P2P_ASPECT_ABOVE_4G },
	{ P2P_ASPECT_BAR, P2P_ASPECT_CMDLINE, "realloc" },
	{ P2P_ASPECT_SPEED, P2P_ASPECT_MAX_SPEED },
};

/* Differences of one machine that are alike but for their device or pair. Never empty. */
struct set {
	struct p2p_differences members;
	const char *parameter; /* for the command line: the one that it has gained or lost */
	bool is_gained;
	const struct set *cause; /* NULL if nothing explains it */
};

struct sets {
	struct set *items;
	size_t count;
};

/* A cause or an effect, on one machine. */
struct sighting {
	size_t machine;
	const struct sighting *cause; /* NULL for a cause */
	struct p2p_symptom symptom;
};

struct finder {
	struct p2p_arena *arena;
	enum p2p_wording wording;
	LIST(const struct sighting *) sightings;
};

static const struct p2p_trait *trait_of(const struct set *set)
{
	return &set->members.items[0].found;
}

static bool are_alike(const struct p2p_difference *a, const struct p2p_difference *b)
{
	bool both_presence =
		p2p_aspect_is_presence(a->found.aspect) && p2p_aspect_is_presence(b->found.aspect);

	return (a->found.aspect == b->found.aspect || both_presence) &&
	       streq(a->found.value, b->found.value) && streq(a->expected.value, b->expected.value);
}

static void add_to_sets(struct p2p_arena *arena, struct sets *sets,
			const struct p2p_difference *difference)
{
	struct set added = {};

	EACH(set, *sets)
		if (are_alike(set->members.items, difference)) {
			P2P_APPEND(arena, set->members, *difference);
			return;
		}
	P2P_APPEND(arena, added.members, *difference);
	if (added.members.count)
		P2P_APPEND(arena, *sets, added);
}

/* The trait's value is "[a b c]". */
static struct p2p_strings parameters_of(struct p2p_arena *arena, const struct p2p_trait *trait)
{
	int length = (int)strlen(trait->value) - 2;

	if (length <= 0)
		return (struct p2p_strings){};
	return p2p_split(arena, p2p_format(arena, "%.*s", length, trait->value + 1), ' ');
}

/* Each parameter is a cause of its own, which machines with different command lines can share. */
static void add_parameters(struct p2p_arena *arena, struct sets *sets,
			   struct p2p_difference *difference)
{
	struct p2p_strings found = parameters_of(arena, &difference->found);
	struct p2p_strings expected = parameters_of(arena, &difference->expected);
	struct p2p_strings gained = p2p_strings_without(arena, found, expected);
	struct p2p_strings lost = p2p_strings_without(arena, expected, found);

	EACH(parameter, gained)
		P2P_APPEND(arena, *sets, (struct set){ { difference, 1 }, *parameter, true });
	EACH(parameter, lost)
		P2P_APPEND(arena, *sets, (struct set){ { difference, 1 }, *parameter, false });
	if (!gained.count && !lost.count) /* only their order differs */
		add_to_sets(arena, sets, difference);
}

/* Whether one of the set's subjects is the device, a bridge above it, or the whole machine. */
static bool covers(const struct set *set, const struct p2p_subject *device)
{
	EACH(member, set->members)
		if (startswith(device->place, member->found.subject->place))
			return true;
	return false;
}

static bool explains(const struct set *cause, const struct set *effect)
{
	EACH(member, effect->members)
		if (!covers(cause, member->found.subject))
			return false;
	for (size_t i = 0; i < ELEMENTS(explanations); i++)
		if (explanations[i].effect == trait_of(effect)->aspect &&
		    explanations[i].cause == trait_of(cause)->aspect &&
		    strstr(cause->parameter ?: "", explanations[i].parameter ?: ""))
			return true;
	return false;
}

/* A gain does not explain a worse verdict, nor a loss a better one. */
static bool bears_on_verdict(const struct set *set, const struct p2p_difference *verdict)
{
	const struct p2p_subject *const *ends = verdict->found.subject->ends;
	int direction = COMPARE(trait_of(set)->merit, set->members.items[0].expected.merit);

	if (direction * COMPARE(verdict->found.merit, verdict->expected.merit) < 0)
		return false;
	return covers(set, ends[0]) || covers(set, ends[1]);
}

/* The name of a device whose presence differs. Once a GPU is lost, the next one has its label. */
static const char *name_with_address(struct p2p_arena *arena, const struct p2p_trait *trait)
{
	const char *name = trait->aspect == P2P_ASPECT_NIC ? "the NIC" : trait->subject->name;

	return p2p_format(arena, "%s at %s", name, trait->subject->device);
}

static const char *list_subjects(struct p2p_arena *arena, const struct set *set)
{
	size_t count = set->members.count, peers = 0;
	const struct p2p_trait *first = trait_of(set);
	struct p2p_strings names = {};

	EACH(member, set->members) {
		const struct p2p_trait *trait = &member->found;

		peers += trait->subject->peer_count > 0;
		P2P_APPEND(arena, names,
			   p2p_aspect_is_presence(trait->aspect) ? name_with_address(arena, trait)
								 : trait->subject->name);
	}
	if (p2p_aspect_is_presence(first->aspect) || count == 1)
		return p2p_join(arena, names, ", ");
	if (peers == count && count == first->subject->peer_count)
		return "every peer";
	if (peers || count <= MOST_NAMED)
		return p2p_join(arena, names, ", ");
	return p2p_format(arena, "%zu %s", count,
			  first->aspect == P2P_ASPECT_VERDICT ? "pairs" : "devices");
}

static const char *topic_of(struct p2p_arena *arena, const struct set *set)
{
	const struct p2p_trait *trait = trait_of(set);
	const char *noun = p2p_aspects[trait->aspect].noun;

	if (set->parameter)
		return p2p_format(arena, "kernel parameter %s", set->parameter);
	if (!trait->subject->name)
		return noun;

	const char *subjects = list_subjects(arena, set);
	if (p2p_aspect_is_presence(trait->aspect))
		return subjects;
	if (trait->aspect == P2P_ASPECT_VERDICT)
		return p2p_format(arena, "the verdict on %s", subjects);
	if (set->members.count > 1)
		return p2p_format(arena, "the %s of %s", noun, subjects);
	return p2p_format(arena, "%s's %s", subjects, noun);
}

static const char *describe(const struct finder *f, const struct set *set)
{
	const struct p2p_difference *first = set->members.items;
	const char *found = first->found.value, *expected = first->expected.value;
	const char *prefix = p2p_aspects[first->found.aspect].prefix;
	const char *topic = topic_of(f->arena, set);
	bool is_presence = set->parameter || p2p_aspect_is_presence(first->found.aspect);
	const char *verb = is_presence && set->members.count > 1 ? "are" : "is";

	if (set->parameter) {
		found = set->is_gained ? "present" : "missing";
		expected = set->is_gained ? "missing" : "present";
	}
	if (f->wording == P2P_AS_OUTLIER)
		return p2p_format(f->arena, "%s %s %s%s, the rest %s%s", topic, verb, prefix, found,
				  prefix, expected);
	if (is_presence)
		return p2p_format(f->arena, "%s %s now %s", topic, verb, found);
	if (set->members.count > 1)
		topic = p2p_format(f->arena, "%s went from", topic);
	return p2p_format(f->arena, "%s %s%s to %s%s", topic, prefix, expected, prefix, found);
}

static const struct sighting *add_sighting(struct finder *f, const struct set *set,
					   const struct sighting *cause)
{
	struct sighting *sighting = p2p_alloc(f->arena, 1, sizeof(*sighting));

	if (!sighting)
		return NULL;
	*sighting = (struct sighting){ set->members.items[0].machine,
				       cause,
				       { describe(f, set), trait_of(set)->aspect } };
	EACH(member, set->members)
		sighting->symptom.is_worse |= p2p_difference_is_for_worse(member);
	P2P_APPEND(f->arena, f->sightings, sighting);
	return sighting;
}

/* A machine-wide cause, such as the kernel, gets only the verdicts that no device explains. */
static bool is_due_to(const struct p2p_difference *verdict, const struct set *cause,
		      struct sets sets)
{
	bool device_accounts = false;

	EACH(set, sets) {
		if (!trait_of(set)->subject->device || !bears_on_verdict(set, verdict))
			continue;
		if (set == cause || set->cause == cause)
			return true;
		device_accounts = true;
	}
	return !device_accounts && !trait_of(cause)->subject->device;
}

/* `explained` has a flag for each of the verdicts. */
static void add_cause(struct finder *f, const struct set *cause, struct sets sets,
		      struct p2p_differences verdicts, bool *explained)
{
	const struct sighting *sighting = add_sighting(f, cause, NULL);
	struct sets verdict_sets = {};

	EACH(set, sets)
		if (set->cause == cause)
			add_sighting(f, set, sighting);
	EACH(verdict, verdicts)
		if (is_due_to(verdict, cause, sets)) {
			add_to_sets(f->arena, &verdict_sets, verdict);
			explained[verdict - verdicts.items] = true;
		}
	EACH(set, verdict_sets)
		add_sighting(f, set, sighting);
}

static void add_machine(struct finder *f, struct p2p_differences differences)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	bool *explained = p2p_alloc(&scratch, differences.count, sizeof(*explained));
	struct p2p_differences verdicts = {};
	struct sets sets = {}, unexplained = {};

	EACH(difference, differences)
		if (difference->found.aspect == P2P_ASPECT_VERDICT)
			P2P_APPEND(&scratch, verdicts, *difference);
		else if (difference->found.aspect == P2P_ASPECT_CMDLINE)
			add_parameters(&scratch, &sets, difference);
		else
			add_to_sets(&scratch, &sets, difference);
	EACH(effect, sets)
		EACH(cause, sets)
			if (!effect->cause && explains(cause, effect))
				effect->cause = cause;
	EACH(set, sets)
		if (explained && !set->cause)
			add_cause(f, set, sets, verdicts, explained);
	EACH(verdict, verdicts)
		if (explained && !explained[verdict - verdicts.items])
			add_to_sets(&scratch, &unexplained, verdict);
	EACH(set, unexplained)
		add_sighting(f, set, NULL);
	f->arena->failed |= scratch.failed;
}

static int symptom_order(const struct p2p_symptom *a, const struct p2p_symptom *b)
{
	return COMPARE(a->aspect, b->aspect) ?: strcmp(a->text, b->text);
}

/* Each cause on all its machines, and then each of its effects on all theirs. */
static int sighting_order(const void *a, const void *b)
{
	const struct sighting *x = *(const struct sighting *const *)a;
	const struct sighting *y = *(const struct sighting *const *)b;

	int order = symptom_order(&(x->cause ?: x)->symptom, &(y->cause ?: y)->symptom);
	if (!order)
		order = COMPARE(x->cause != NULL, y->cause != NULL);
	if (!order)
		order = symptom_order(&x->symptom, &y->symptom);
	return order ?: COMPARE(x->machine, y->machine);
}

static int cause_order(const void *a, const void *b)
{
	const struct p2p_cause *x = a, *y = b;

	return COMPARE(x->symptom.machines.items[0], y->symptom.machines.items[0])
		       ?: symptom_order(&x->symptom, &y->symptom);
}

/* Merges the sightings of one symptom from `*next` on, and moves `*next` past them. */
static struct p2p_symptom merge_sightings(const struct finder *f, size_t *next)
{
	const struct sighting *first = f->sightings.items[*next];
	struct p2p_symptom merged = first->symptom;

	for (; *next < f->sightings.count; ++*next) {
		const struct sighting *sighting = f->sightings.items[*next];

		if (!sighting->cause != !first->cause || symptom_order(&sighting->symptom, &merged))
			break;
		merged.is_worse |= sighting->symptom.is_worse;
		P2P_APPEND(f->arena, merged.machines, sighting->machine);
	}
	return merged;
}

struct p2p_causes p2p_causes_find(struct p2p_arena *arena, struct p2p_differences differences,
				  enum p2p_wording wording)
{
	struct finder f = { arena, wording };
	struct p2p_causes causes = {};

	for (size_t first = 0, end = 0; first < differences.count; first = end) {
		while (end < differences.count &&
		       differences.items[end].machine == differences.items[first].machine)
			end++;
		add_machine(&f, (struct p2p_differences){ differences.items + first, end - first });
	}
	if (arena->failed || !f.sightings.count)
		return causes;
	qsort(f.sightings.items, f.sightings.count, sizeof(struct sighting *), sighting_order);

	for (size_t next = 0; next < f.sightings.count && !arena->failed;) {
		struct p2p_cause cause = { merge_sightings(&f, &next) };

		while (next < f.sightings.count && f.sightings.items[next]->cause && !arena->failed)
			P2P_APPEND(arena, cause.effects, merge_sightings(&f, &next));
		P2P_APPEND(arena, causes, cause);
	}
	if (arena->failed || !causes.count)
		return (struct p2p_causes){};
	qsort(causes.items, causes.count, sizeof(*causes.items), cause_order);
	return causes;
}
