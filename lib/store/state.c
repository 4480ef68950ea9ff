/* SPDX-License-Identifier: GPL-2.0-or-later */

/* In the file, a device's ledger entry and its history share one object. */

#include "store/state.h"
#include "store/record.h"

#define STATE(key, member) P2P_FIELD(key, struct p2p_state, member)
static const struct p2p_field state_fields[] = {
	STATE("boot_id", boot_id),
	STATE("repairs", ledger.repairs),
	STATE("boot_reported", memory.boot_reported),
	STATE("lost", ledger.lost),
	{},
};
static const struct p2p_record_format format = { "p2pd-state", 1, state_fields };

#define ENTRY(key, member) P2P_FIELD(key, struct p2p_ledger_entry, member)
static const struct p2p_field entry_fields[] = {
	ENTRY("saved", saved),
	ENTRY("original_acs", original_acs),
	P2P_WORD_FIELD("original_power", struct p2p_ledger_entry, original_power, p2p_power_names),
	ENTRY("owned", owned),
	ENTRY("pinned", pinned),
	ENTRY("isolated", isolated),
	ENTRY("instance", instance),
	ENTRY("corrected", corrected),
	ENTRY("goal_mask", goal_mask),
	ENTRY("goal_value", goal_value),
	ENTRY("repaired_at", repaired_at[0]),
	ENTRY("repaired_before", repaired_at[1]),
	ENTRY("repaired_earlier", repaired_at[2]),
	ENTRY("repairs", repairs),
	{},
};

#define HISTORY(member) P2P_FIELD(#member, struct p2p_history, member)
static const struct p2p_field history_fields[] = {
	HISTORY(guest),
	HISTORY(held_until),
	HISTORY(classes_below),
	HISTORY(peer),
	HISTORY(appeared_at),
	HISTORY(best_speed),
	HISTORY(best_width),
	HISTORY(correctable),
	HISTORY(correctable_rose_at),
	{},
};

void p2p_state_done(struct p2p_state *state)
{
	p2p_table_done(&state->ledger.entries);
	p2p_table_done(&state->memory.histories);
	*state = (struct p2p_state){ .boot_id = state->boot_id };
}

static void write_device(struct p2p_json devices, const char *key,
			 const struct p2p_ledger_entry *entry, const struct p2p_history *history)
{
	struct p2p_json to = p2p_json_object(devices, NULL);

	p2p_json_string(to, "key", key);
	if (entry)
		p2p_fields_write(to, entry_fields, entry);
	if (history)
		p2p_fields_write(to, history_fields, history);
}

json_object *p2p_state_to_json(const struct p2p_state *state)
{
	const struct p2p_table *entries = &state->ledger.entries,
			       *histories = &state->memory.histories;
	bool failed = false;
	struct p2p_json root = p2p_record_write(&format, state, &failed);
	AUTO(json_object_putp) json_object *document = root.node;

	struct p2p_json devices = p2p_json_array(root, "devices");
	EACH(row, histories->rows) {
		const struct p2p_history *history = *row;

		write_device(devices, history->key, p2p_table_find(entries, history->key), history);
	}
	EACH(row, entries->rows) {
		const struct p2p_ledger_entry *entry = *row;

		if (!p2p_table_find(histories, entry->key))
			write_device(devices, entry->key, entry, NULL);
	}
	return failed ? NULL : STEAL(document);
}

static int parse_device(struct p2p_state *state, json_object *object, struct p2p_error *err)
{
	struct p2p_table *entries = &state->ledger.entries, *histories = &state->memory.histories;
	const char *key = p2p_get_string(object, "key");
	struct p2p_ledger_entry stored = { .durable = true };

	int r = p2p_fields_read(object, entry_fields, &stored, &entries->arena, err);
	if (r < 0)
		return r;
	if (!key[0] || stored.owned > P2P_ACS_BITS ||
	    ((stored.owned || stored.pinned) && !stored.saved))
		return p2p_fail(err, -EINVAL, "a device's entry makes no sense");

	if (stored.saved) {
		struct p2p_ledger_entry *entry = p2p_table_ensure(entries, key, sizeof(*entry));

		if (!entry)
			return p2p_fail_memory(err);
		stored.key = entry->key;
		*entry = stored;
	}

	struct p2p_history *history = p2p_table_ensure(histories, key, sizeof(*history));
	if (!history)
		return p2p_fail_memory(err);
	return p2p_fields_read(object, history_fields, history, &histories->arena, err);
}

int p2p_state_parse(struct p2p_state *state, const char *text, struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_state stored = {};

	int r = p2p_record_parse(&format, text, &stored, &scratch, &document, err);
	if (r < 0)
		return r;
	if (!json_object_is_type(p2p_get(document, "devices"), json_type_array))
		return p2p_fail(err, -EINVAL, "'devices' is missing");
	if (!streq(p2p_get_string(document, "boot_id"), state->boot_id ?: ""))
		return 0;

	stored.boot_id = state->boot_id;
	*state = stored;
	EACH_JSON(item, p2p_get(document, "devices")) {
		r = parse_device(state, item, err);
		if (r < 0)
			return r;
	}
	return 0;
}
