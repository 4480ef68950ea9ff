/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "enforce/state.h"

#define FORMAT "p2pd-state"
#define VERSION 1

#define STATE(key, member) P2P_FIELD(key, struct p2p_state, member)
static const struct p2p_field state_fields[] = {
	STATE("boot_id", boot_id),
	STATE("repairs", repairs),
	STATE("boot_reported", boot_reported),
	STATE("lost", lost),
	{},
};

#define RECORD(key, member) P2P_FIELD(key, struct p2p_record, member)
static const struct p2p_field record_fields[] = {
	RECORD("key", key),
	RECORD("saved", saved),
	RECORD("original_acs", original_acs),
	P2P_WORD_FIELD("original_power", struct p2p_record, original_power, p2p_power_names),
	RECORD("owned", owned),
	RECORD("pinned", pinned),
	RECORD("isolated", isolated),
	RECORD("corrected", corrected),
	RECORD("goal_mask", goal_mask),
	RECORD("goal_value", goal_value),
	RECORD("repaired_at", repaired_at[0]),
	RECORD("repaired_before", repaired_at[1]),
	RECORD("repaired_earlier", repaired_at[2]),
	RECORD("repairs", repairs),
	RECORD("guest", guest),
	RECORD("held_until", held_until),
	RECORD("classes_below", classes_below),
	RECORD("peer", peer),
	RECORD("appeared_at", appeared_at),
	RECORD("best_speed", best_speed),
	RECORD("best_width", best_width),
	RECORD("correctable", correctable),
	RECORD("correctable_rose_at", correctable_rose_at),
	{},
};

void p2p_state_done(struct p2p_state *state)
{
	p2p_arena_done(&state->arena);
	*state = (struct p2p_state){};
}

static struct p2p_record *record_by_key(struct p2p_state *state, const char *key)
{
	size_t low = 0, high = state->records.count;

	while (low < high) {
		size_t middle = (low + high) / 2;
		int order = strcmp(state->records.items[middle]->key, key);

		if (order == 0)
			return state->records.items[middle];
		if (order < 0)
			low = middle + 1;
		else
			high = middle;
	}

	struct p2p_record *record = p2p_alloc(&state->arena, 1, sizeof(*record));
	if (!record || !P2P_PUSH(&state->arena, state->records))
		return NULL;
	record->key = p2p_format(&state->arena, "%s", key);
	memmove(&state->records.items[low + 1], &state->records.items[low],
		(state->records.count - 1 - low) * sizeof(struct p2p_record *));
	return state->records.items[low] = record;
}

struct p2p_record *p2p_state_record(struct p2p_state *state, const struct p2p_device *dev)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	const char *key = p2p_format(&scratch, "%s %s", p2p_device_path(&scratch, dev),
				     p2p_device_id(dev).text);
	struct p2p_record *record = scratch.failed ? NULL : record_by_key(state, key);

	return state->arena.failed ? NULL : record;
}

json_object *p2p_state_to_json(const struct p2p_state *state)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_string(root, "format", FORMAT);
	p2p_json_number(root, "version", VERSION);
	p2p_fields_write(root, state_fields, state);

	struct p2p_json records = p2p_json_array(root, "devices");
	EACH(record, state->records)
		p2p_fields_write(p2p_json_object(records, NULL), record_fields, *record);
	return failed ? NULL : STEAL(document);
}

static int parse_record(struct p2p_state *state, json_object *object, struct p2p_error *err)
{
	struct p2p_record stored = { .durable = true };
	int r = p2p_fields_read(object, record_fields, &stored, &state->arena, err);

	if (r < 0)
		return r;
	if (!stored.key || stored.owned > P2P_ACS_BITS ||
	    ((stored.owned || stored.pinned) && !stored.saved))
		return p2p_fail(err, -EINVAL, "a device's entry makes no sense");

	struct p2p_record *record = record_by_key(state, stored.key);
	if (!record)
		return p2p_fail_memory(err);
	*record = stored;
	return 0;
}

int p2p_state_parse(struct p2p_state *state, const char *text, struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	int r = p2p_json_parse(text, &document, err)
			?: p2p_json_check_format(document, FORMAT, VERSION, err);

	if (r < 0)
		return r;
	if (!json_object_is_type(p2p_get(document, "devices"), json_type_array))
		return p2p_fail(err, -EINVAL, "'devices' is missing");
	if (!streq(p2p_get_string(document, "boot_id"), state->boot_id ?: ""))
		return 0;
	r = p2p_fields_read(document, state_fields, state, &state->arena, err);
	EACH_JSON(item, p2p_get(document, "devices"))
		r = r ?: parse_record(state, item, err);
	return r;
}
