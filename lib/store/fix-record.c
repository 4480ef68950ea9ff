/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/fix-record.h"
#include "base/fields.h"
#include "base/number.h"

#define FORMAT "p2pd-fix"
#define VERSION 1
#define PATH P2P_LIB "/" P2P_FIX_RECORD

static const struct p2p_field record_fields[] = {
	P2P_WORD_FIELD("loader", struct p2p_fix_record, loader, p2p_loader_names),
	P2P_FIELD("enabled_service", struct p2p_fix_record, enabled_service),
	P2P_FIELD("unfinished", struct p2p_fix_record, unfinished),
	{},
};

#define FILE_FIELD(member) P2P_FIELD(#member, struct p2p_file_change, member)
static const struct p2p_field file_fields[] = {
	FILE_FIELD(path),
	FILE_FIELD(mode),
	FILE_FIELD(made_folder),
	P2P_FIELD("is_way_back", struct p2p_file_change, makes_fallback),
	{},
};

#define WORD_FIELD(member) P2P_FIELD(#member, struct p2p_fixed_word, member)
static const struct p2p_field word_fields[] = {
	WORD_FIELD(word),    WORD_FIELD(removed), WORD_FIELD(codes),
	WORD_FIELD(boot_id), WORD_FIELD(date),    {},
};

/* Unlike a field, this is not made safe to print. */
static const char *read_bytes(struct p2p_arena *arena, json_object *from, const char *key)
{
	json_object *value = p2p_get(from, key);

	return value ? p2p_format(arena, "%s", json_object_get_string(value)) : NULL;
}

static int read_file_change(struct p2p_arena *arena, json_object *from,
			    struct p2p_fix_record *record, struct p2p_error *err)
{
	struct p2p_file_change file = {
		.before = read_bytes(arena, from, "before"),
		.after = read_bytes(arena, from, "after"),
		.stand_in = read_bytes(arena, from, "stand_in"),
	};

	int r = p2p_fields_read(from, file_fields, &file, arena, err);
	if (r < 0)
		return r;
	if (!file.path || file.path[0] != '/' || !file.after)
		return p2p_fail(err, -EINVAL, "a file's entry makes no sense");
	P2P_APPEND(arena, record->files, file);
	return 0;
}

static int parse(struct p2p_arena *arena, const char *text, struct p2p_fix_record *record,
		 struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;

	int r = p2p_json_parse_format(text, FORMAT, VERSION, &document, err);
	if (r == 0)
		r = p2p_fields_read(document, record_fields, record, arena, err);
	if (r < 0)
		return r;

	EACH_JSON(item, p2p_get(document, "files")) {
		r = read_file_change(arena, item, record, err);
		if (r < 0)
			return r;
	}
	EACH_JSON(item, p2p_get(document, "words")) {
		struct p2p_fixed_word word = {};

		r = p2p_fields_read(item, word_fields, &word, arena, err);
		if (r < 0)
			return r;
		if (word.word)
			P2P_APPEND(arena, record->words, word);
	}
	return arena->failed ? p2p_fail_memory(err) : 0;
}

int p2p_fix_record_load(const struct p2p_root *root, struct p2p_arena *arena,
			struct p2p_fix_record *ret, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_fix_record record = {};
	struct p2p_error problem;

	int r = p2p_root_read_all(root, PATH, 16 * MIB, &text);
	if (r != -ENOENT) {
		if (r < 0)
			return p2p_fail(err, r, "%s" PATH ": %s", root->path, strerror(-r));
		r = parse(arena, text.data, &record, &problem);
		if (r < 0)
			return p2p_fail(err, r, "%s" PATH ": %s", root->path, problem.text);
	}
	*ret = record;
	return 0;
}

static json_object *to_json(const struct p2p_fix_record *record)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_string(root, "format", FORMAT);
	p2p_json_number(root, "version", VERSION);
	p2p_fields_write(root, record_fields, record);

	struct p2p_json files = p2p_json_array(root, "files");
	EACH(file, record->files) {
		struct p2p_json to = p2p_json_object(files, NULL);

		p2p_fields_write(to, file_fields, file);
		p2p_json_string(to, "before", file->before);
		p2p_json_string(to, "after", file->after);
		p2p_json_string(to, "stand_in", file->stand_in);
	}

	struct p2p_json words = p2p_json_array(root, "words");
	EACH(word, record->words)
		p2p_fields_write(p2p_json_object(words, NULL), word_fields, word);
	return failed ? NULL : STEAL(document);
}

int p2p_fix_record_save(const struct p2p_root *root, const struct p2p_fix_record *record,
			struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = to_json(record);
	const char *text = document ? p2p_json_text(document, true) : NULL;

	if (!text)
		return p2p_fail_memory(err);

	int r = p2p_root_replace(root, PATH, p2p_fix_record_is_empty(record) ? NULL : text, 0644);
	return r < 0 ? p2p_fail(err, r, "%s" PATH ": %s", root->path, strerror(-r)) : 0;
}
