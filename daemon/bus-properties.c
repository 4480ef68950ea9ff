/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "bus-properties.h"

/* The pairs of 256 peers. Many more would not fit in a message on the system bus. */
#define MOST_ENTRIES 32768U

struct properties properties_of(struct p2p_arena *arena, const struct p2p_field *fields)
{
	struct properties properties = {};

	for (const struct p2p_field *member = fields; member->key; member++) {
		if (member->property)
			P2P_APPEND(arena, properties, (struct property){ member, NULL });
		if (member->type != P2P_FIELD_OBJECT)
			continue;
		for (const struct p2p_field *inner = member->fields; inner->key; inner++)
			if (inner->property)
				P2P_APPEND(arena, properties, (struct property){ inner, member });
	}
	return properties;
}

static const char *signature_of(const struct p2p_field *field)
{
	static const char *const signatures[] = {
		[P2P_FIELD_STRING] = "s",     [P2P_FIELD_WORD] = "s",
		[P2P_FIELD_BOOL] = "b",       [P2P_FIELD_TRISTATE] = "b",
		[P2P_FIELD_NUMBER] = "t",     [P2P_FIELD_STRINGS] = "as",
		[P2P_FIELD_OBJECT] = "a{sv}", [P2P_FIELD_LIST] = "aa{sv}",
	};

	return field->type == P2P_FIELD_NUMBER && field->optional ? "x" : signatures[field->type];
}

const char *property_signature(const struct property *property)
{
	return signature_of(property->member);
}

/*
 * sd-bus poisons a message on its first failure, so in what follows testing the last call tests
 * them all.
 * NOLINTBEGIN(misc-no-recursion): structs nest only as deep as their static tables do
 */
static int append_value(sd_bus_message *message, const struct p2p_field *member,
			struct p2p_value value);

/* In a dictionary, what is null is left out, so its numbers need no sign. */
static int append_dictionary(sd_bus_message *message, const struct p2p_field *fields,
			     const void *object)
{
	sd_bus_message_open_container(message, 'a', "{sv}");
	for (const struct p2p_field *member = fields; member->key; member++) {
		struct p2p_value value = p2p_field_get(member, object);
		struct p2p_field entry = *member;

		if (value.is_null)
			continue;
		entry.optional = false;
		sd_bus_message_open_container(message, 'e', "sv");
		sd_bus_message_append(message, "s", entry.key);
		sd_bus_message_open_container(message, 'v', signature_of(&entry));
		append_value(message, &entry, value);
		sd_bus_message_close_container(message);
		sd_bus_message_close_container(message);
	}
	return sd_bus_message_close_container(message);
}

/*
 * D-Bus has no null: a string that is null is empty, and a number is -1. A boolean is true, so that
 * a port that could not be read does not pass for one that does not redirect.
 */
static int append_value(sd_bus_message *message, const struct p2p_field *member,
			struct p2p_value value)
{
	const char *const *strings = value.items;

	switch (member->type) {
	case P2P_FIELD_STRING:
	case P2P_FIELD_WORD:
		return sd_bus_message_append(message, "s", value.string ?: "");
	case P2P_FIELD_BOOL:
	case P2P_FIELD_TRISTATE:
		return sd_bus_message_append(message, "b", value.is_null || value.number);
	case P2P_FIELD_NUMBER:
		return sd_bus_message_append(message, signature_of(member),
					     value.is_null ? P2P_NO_NUMBER : (int64_t)value.number);
	case P2P_FIELD_STRINGS:
		sd_bus_message_open_container(message, 'a', "s");
		for (size_t i = 0; i < value.count; i++)
			sd_bus_message_append(message, "s", strings[i]);
		return sd_bus_message_close_container(message);
	case P2P_FIELD_OBJECT:
		return append_dictionary(message, member->fields, value.items);
	case P2P_FIELD_LIST:
		sd_bus_message_open_container(message, 'a', "a{sv}");
		for (size_t i = 0; i < MIN(value.count, MOST_ENTRIES); i++)
			append_dictionary(message, member->fields,
					  p2p_value_item(member, value, i));
		return sd_bus_message_close_container(message);
	}
	return -EINVAL;
}
/* NOLINTEND(misc-no-recursion) */

static const void *holder_of(const struct property *property, const void *object)
{
	return property->within ? p2p_field_get(property->within, object).items : object;
}

int property_append(sd_bus_message *message, const struct property *property, const void *object)
{
	return append_value(message, property->member,
			    p2p_field_get(property->member, holder_of(property, object)));
}

bool property_equal(const struct property *property, const void *a, const void *b)
{
	return p2p_field_equal(property->member, holder_of(property, a), holder_of(property, b));
}
