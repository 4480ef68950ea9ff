/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/setback.h"
#include "base/fields.h"

#define FORMAT "p2pd-setback"
#define VERSION 1
#define PATH "/run/p2pd/setback.json"

static const struct p2p_field fields[] = {
	P2P_FIELD("summary", struct p2p_setback, summary),
	P2P_FIELD("lost_device", struct p2p_setback, lost_device),
	{},
};

struct p2p_setback p2p_setback_load(const struct p2p_root *root, struct p2p_arena *arena)
{
	AUTO(p2p_buffer_done) struct p2p_buffer text = {};
	AUTO(json_object_putp) json_object *document = NULL;
	struct p2p_setback setback = {};
	struct p2p_error err;

	if (p2p_root_read_all(root, PATH, MIB, &text) < 0 ||
	    p2p_json_parse_format(text.data, FORMAT, VERSION, &document, &err) < 0 ||
	    p2p_fields_read(document, fields, &setback, arena, &err) < 0)
		return (struct p2p_setback){};
	return setback;
}

int p2p_setback_save(const struct p2p_root *root, struct p2p_setback setback, struct p2p_error *err)
{
	bool failed = false;
	struct p2p_json to = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = to.node;

	p2p_json_string(to, "format", FORMAT);
	p2p_json_number(to, "version", VERSION);
	p2p_fields_write(to, fields, &setback);

	const char *text = failed ? NULL : p2p_json_text(document, true);
	if (!text)
		return p2p_fail_memory(err);

	int r = p2p_root_replace(root, PATH, setback.summary ? text : NULL, 0644);
	return r < 0 ? p2p_fail(err, r, "%s" PATH ": %s", root->path, strerror(-r)) : 0;
}
