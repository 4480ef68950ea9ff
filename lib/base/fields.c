/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "base/fields.h"
#include "base/tristate.h"

/* NOLINTBEGIN(misc-no-recursion): structs nest only as deep as their static tables do */

/* What every LIST looks like. */
struct any_list {
	void *items;
	size_t count;
};

static uint64_t number_load(const void *member, size_t size)
{
	switch (size) {
	case 1:
		return *(const uint8_t *)member;
	case 2:
		return *(const uint16_t *)member;
	case 4:
		return *(const uint32_t *)member;
	default:
		return *(const uint64_t *)member;
	}
}

/* Returns false if the value does not fit. */
static bool number_store(void *member, size_t size, uint64_t value)
{
	if (size == 1)
		*(uint8_t *)member = (uint8_t)value;
	else if (size == 2)
		*(uint16_t *)member = (uint16_t)value;
	else if (size == 4)
		*(uint32_t *)member = (uint32_t)value;
	else
		*(uint64_t *)member = value;
	return number_load(member, size) == value;
}

struct p2p_value p2p_field_get(const struct p2p_field *field, const void *object)
{
	if (!object)
		return (struct p2p_value){ .is_null = true };

	const void *member = (const char *)object + field->offset;
	struct p2p_value value = {};
	struct any_list list;

	switch (field->type) {
	case P2P_FIELD_STRING:
		value.string = *(const char *const *)member;
		value.is_null = !value.string;
		break;
	case P2P_FIELD_WORD:
		value.number = number_load(member, field->size);
		value.string = field->words[value.number];
		value.is_null = field->optional && value.number == 0;
		break;
	case P2P_FIELD_BOOL:
	case P2P_FIELD_NUMBER:
		value.number = number_load(member, field->size);
		value.is_null = field->optional && value.number == (uint64_t)P2P_NO_NUMBER;
		break;
	case P2P_FIELD_TRISTATE:
		value.number = *(const enum p2p_tristate *)member == P2P_YES;
		value.is_null = *(const enum p2p_tristate *)member == P2P_UNKNOWN;
		break;
	case P2P_FIELD_OBJECT:
		memcpy(&value.items, member, sizeof(value.items));
		value.count = 1;
		value.is_null = !value.items;
		break;
	case P2P_FIELD_STRINGS:
	case P2P_FIELD_LIST:
		memcpy(&list, member, sizeof(list));
		value.items = list.items;
		value.count = list.count;
		break;
	}
	return value.is_null ? (struct p2p_value){ .is_null = true } : value;
}

static bool objects_equal(const struct p2p_field *fields, const void *a, const void *b)
{
	for (const struct p2p_field *field = fields; field->key; field++)
		if (!p2p_field_equal(field, a, b))
			return false;
	return true;
}

bool p2p_field_equal(const struct p2p_field *field, const void *a, const void *b)
{
	struct p2p_value x = p2p_field_get(field, a), y = p2p_field_get(field, b);
	const char *const *x_strings = x.items, *const *y_strings = y.items;

	if (x.is_null != y.is_null || x.number != y.number || x.count != y.count ||
	    !streq(x.string, y.string))
		return false;
	for (size_t i = 0; i < x.count; i++) {
		if (field->type == P2P_FIELD_STRINGS && !streq(x_strings[i], y_strings[i]))
			return false;
		if (field->fields && !objects_equal(field->fields, p2p_value_item(field, x, i),
						    p2p_value_item(field, y, i)))
			return false;
	}
	return true;
}

typedef void (*object_writer)(struct p2p_json to, const struct p2p_field *fields,
			      const void *object);

static void write_value(struct p2p_json to, const struct p2p_field *field, struct p2p_value value,
			object_writer write_object)
{
	if (value.is_null) {
		p2p_json_null(to, field->key);
		return;
	}
	switch (field->type) {
	case P2P_FIELD_STRING:
	case P2P_FIELD_WORD:
		p2p_json_string(to, field->key, value.string);
		break;
	case P2P_FIELD_BOOL:
	case P2P_FIELD_TRISTATE:
		p2p_json_bool(to, field->key, value.number);
		break;
	case P2P_FIELD_NUMBER:
		p2p_json_number(to, field->key, value.number);
		break;
	case P2P_FIELD_STRINGS:
		p2p_json_strings(to, field->key,
				 (struct p2p_strings){ (const char **)value.items, value.count });
		break;
	case P2P_FIELD_OBJECT:
		write_object(p2p_json_object(to, field->key), field->fields, value.items);
		break;
	case P2P_FIELD_LIST:
		to = p2p_json_array(to, field->key);
		for (size_t i = 0; i < value.count; i++)
			write_object(p2p_json_object(to, NULL), field->fields,
				     p2p_value_item(field, value, i));
		break;
	}
}

void p2p_fields_write(struct p2p_json to, const struct p2p_field *fields, const void *object)
{
	for (const struct p2p_field *field = fields; field->key; field++) {
		struct p2p_value value = p2p_field_get(field, object);
		bool zero_means_missing =
			field->type != P2P_FIELD_STRING && field->type != P2P_FIELD_TRISTATE;

		if (value.is_null || (zero_means_missing && !value.number && !value.count))
			continue;
		write_value(to, field, value, p2p_fields_write);
	}
}

void p2p_fields_write_all(struct p2p_json to, const struct p2p_field *fields, const void *object)
{
	for (const struct p2p_field *field = fields; field->key; field++)
		write_value(to, field, p2p_field_get(field, object), p2p_fields_write_all);
}

static bool print_node(FILE *out, json_object *node)
{
	const char *text = p2p_json_text(node, false);

	return text && fputs(text, out) >= 0;
}

static bool print_list(FILE *out, const struct p2p_field *field, struct p2p_value list)
{
	bool failed = false;

	fputc('[', out);
	for (size_t i = 0; i < list.count; i++) {
		struct p2p_json item = p2p_json_root(&failed);
		AUTO(json_object_putp) json_object *node = item.node;

		p2p_fields_write_all(item, field->fields, p2p_value_item(field, list, i));
		if (i)
			fputc(',', out);
		if (failed || !print_node(out, node))
			return false;
	}
	return fputc(']', out) >= 0;
}

static bool print_value(FILE *out, const struct p2p_field *field, struct p2p_value value)
{
	if (field->type == P2P_FIELD_LIST)
		return print_list(out, field, value);

	bool failed = false;
	struct p2p_json holder = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *node = holder.node;

	write_value(holder, field, value, p2p_fields_write_all);
	return !failed && print_node(out, p2p_get(node, field->key));
}

bool p2p_fields_print(FILE *out, const struct p2p_field *fields, const void *object)
{
	for (const struct p2p_field *field = fields; field->key; field++) {
		fprintf(out, "%c\"%s\":", field == fields ? '{' : ',', field->key);
		if (!print_value(out, field, p2p_field_get(field, object)))
			return false;
	}
	return fputc('}', out) >= 0;
}

struct reader {
	struct p2p_arena *arena;
	bool lenient;
	const char *bad_key; /* the first whose value was refused */
};

static void read_object(struct reader *reader, json_object *from, const struct p2p_field *fields,
			void *object);

static bool has_type(json_object *from, const struct p2p_field *field)
{
	static const json_type json_types[] = {
		[P2P_FIELD_STRING] = json_type_string, [P2P_FIELD_WORD] = json_type_string,
		[P2P_FIELD_BOOL] = json_type_boolean,  [P2P_FIELD_TRISTATE] = json_type_boolean,
		[P2P_FIELD_NUMBER] = json_type_int,    [P2P_FIELD_STRINGS] = json_type_array,
		[P2P_FIELD_OBJECT] = json_type_object, [P2P_FIELD_LIST] = json_type_array,
	};

	return json_object_is_type(from, json_types[field->type]);
}

static const char *read_string(struct reader *reader, json_object *from,
			       const struct p2p_field *field)
{
	const char *text = json_object_get_string(from) ?: "";

	if (reader->lenient || field->verbatim)
		return p2p_format(reader->arena, "%s", text);
	return p2p_import(reader->arena, text);
}

static bool read_word(json_object *from, const struct p2p_field *field, void *member)
{
	int index = p2p_word_index(field->words, json_object_get_string(from) ?: "");

	number_store(member, field->size, index < 0 ? field->fallback : (unsigned)index);
	return index >= 0;
}

static bool read_list(struct reader *reader, json_object *from, const struct p2p_field *field,
		      void *member)
{
	struct any_list list = {};
	bool valid = true;

	for (size_t i = 0; i < p2p_get_length(from); i++) {
		json_object *item = json_object_array_get_idx(from, i);

		list.items = p2p_grow(reader->arena, list.items, list.count, field->size);
		if (!list.items)
			return true; /* the arena has recorded the failure */
		list.count++;
		read_object(reader, item, field->fields, (char *)list.items + i * field->size);
		valid &= json_object_is_type(item, json_type_object);
	}
	memcpy(member, &list, sizeof(list));
	return valid;
}

/* Stores the nearest value even when it returns false. `from` is NULL for null or missing. */
static bool read_value(struct reader *reader, json_object *from, const struct p2p_field *field,
		       void *member)
{
	void *object;

	switch (field->type) {
	case P2P_FIELD_STRING:
		if (from || !field->optional)
			*(const char **)member = read_string(reader, from, field);
		break;
	case P2P_FIELD_WORD:
		return read_word(from, field, member);
	case P2P_FIELD_BOOL:
		*(bool *)member = json_object_get_boolean(from);
		break;
	case P2P_FIELD_TRISTATE:
		if (from)
			*(enum p2p_tristate *)member = p2p_tristate(json_object_get_boolean(from));
		break;
	case P2P_FIELD_NUMBER:
		if (!from && field->optional)
			return number_store(member, field->size, (uint64_t)P2P_NO_NUMBER);
		return number_store(member, field->size, json_object_get_uint64(from)) &&
		       json_object_get_int64(from) >= 0;
	case P2P_FIELD_STRINGS:
		EACH_JSON(item, from)
			P2P_APPEND(reader->arena, *(struct p2p_strings *)member,
				   read_string(reader, item, field));
		break;
	case P2P_FIELD_OBJECT:
		object = from ? p2p_alloc(reader->arena, 1, field->size) : NULL;
		memcpy(member, &object, sizeof(object));
		if (object)
			read_object(reader, from, field->fields, object);
		break;
	case P2P_FIELD_LIST:
		return read_list(reader, from, field, member);
	}
	return true;
}

static void read_object(struct reader *reader, json_object *from, const struct p2p_field *fields,
			void *object)
{
	for (const struct p2p_field *field = fields; field->key; field++) {
		json_object *value = p2p_get(from, field->key);

		if (!value && !reader->lenient)
			continue;

		bool valid = read_value(reader, value, field, (char *)object + field->offset);
		if (!reader->bad_key && (!valid || !has_type(value, field)))
			reader->bad_key = field->key;
	}
}

/* NOLINTEND(misc-no-recursion) */

int p2p_fields_read(json_object *from, const struct p2p_field *fields, void *object,
		    struct p2p_arena *arena, struct p2p_error *err)
{
	struct reader reader = { .arena = arena };

	if (!json_object_is_type(from, json_type_object))
		return p2p_fail(err, -EINVAL, "the object that holds '%s' is missing", fields->key);
	read_object(&reader, from, fields, object);
	return reader.bad_key ? p2p_fail(err, -EINVAL, "bad value for '%s'", reader.bad_key) : 0;
}

void p2p_fields_read_leniently(json_object *from, const struct p2p_field *fields, void *object,
			       struct p2p_arena *arena)
{
	read_object(&(struct reader){ .arena = arena, .lenient = true }, from, fields, object);
}
