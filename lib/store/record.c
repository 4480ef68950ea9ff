/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <inttypes.h>

#include "base/number.h"
#include "store/record.h"

#define MAX_BYTES (16 * MIB)

struct p2p_json p2p_record_write(const struct p2p_record_format *format, const void *object,
				 bool *failed)
{
	struct p2p_json document = p2p_json_root(failed);

	p2p_json_string(document, "format", format->name);
	p2p_json_number(document, "version", format->version);
	p2p_fields_write(document, format->fields, object);
	return document;
}

int p2p_record_parse(const struct p2p_record_format *format, const char *text, void *object,
		     struct p2p_arena *arena, json_object **ret_document, struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;

	int r = p2p_json_parse(text, &document, err);
	if (r < 0)
		return r;

	uint64_t version = p2p_get_number(document, "version");
	if (!streq(p2p_get_string(document, "format"), format->name) || version == 0)
		return p2p_fail(err, -EINVAL, "JSON, but not a %s document", format->name);
	if (version > format->version)
		return p2p_fail(err, -EPROTONOSUPPORT,
				"%s version %" PRIu64
				" is newer than this program, which reads up to %" PRIu64,
				format->name, version, format->version);

	r = p2p_fields_read(document, format->fields, object, arena, err);
	if (r < 0)
		return r;
	if (arena->failed)
		return p2p_fail_memory(err);
	if (ret_document)
		*ret_document = STEAL(document);
	return 0;
}

int p2p_record_load(const struct p2p_record_format *format, const struct p2p_root *root,
		    const char *path, void *object, struct p2p_arena *arena, struct p2p_error *err)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	struct p2p_error problem;

	int r = p2p_root_read_all(root, path, MAX_BYTES, &text);
	if (r < 0)
		return p2p_fail(err, r, "%s%s: %s", root->path, path, strerror(-r));
	r = p2p_record_parse(format, text.data, object, arena, NULL, &problem);
	return r < 0 ? p2p_fail(err, r, "%s%s: %s", root->path, path, problem.text) : 0;
}

int p2p_record_save(const struct p2p_record_format *format, const struct p2p_root *root,
		    const char *path, const void *object, struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	const char *text = NULL;
	bool failed = false;

	if (object) {
		document = p2p_record_write(format, object, &failed).node;
		text = failed ? NULL : p2p_json_text(document, true);
		if (!text)
			return p2p_fail_memory(err);
	}

	int r = p2p_file_replace(root, path, text, 0644);
	return r < 0 ? p2p_fail(err, r, "%s%s: %s", root->path, path, strerror(-r)) : 0;
}
