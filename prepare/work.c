/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "work.h"
#include "store/record.h"

#define PATH P2P_RUN "/prepare-work.json"

#define ENDPOINT(member) P2P_FIELD(#member, struct p2p_resize_endpoint, member)
static const struct p2p_field endpoint_fields[] = {
	ENDPOINT(label),
	ENDPOINT(path),
	ENDPOINT(vendor),
	ENDPOINT(device),
	ENDPOINT(bars),
	ENDPOINT(register_bytes),
	ENDPOINT(index),
	ENDPOINT(old_bytes),
	ENDPOINT(new_bytes),
	ENDPOINT(changes),
	{},
};

static const struct p2p_field resize_fields[] = {
	P2P_FIELD("root_port", struct p2p_resize, root_port),
	P2P_LIST_FIELD("endpoints", struct p2p_resize, endpoints, endpoint_fields),
	{},
};

static const struct p2p_field fields[] = {
	P2P_FIELD("sibling_of", struct work, sibling_of),
	P2P_OBJECT_FIELD("resize", struct work, resize, resize_fields),
	P2P_FIELD("alignment", struct work, alignment, .verbatim = true),
	{},
};
static const struct p2p_record_format format = { "p2pd-prepare-work", 1, fields };

static bool is_address(const char *text)
{
	p2p_address address;

	return text && p2p_address_parse(text, &address);
}

static bool makes_sense(const struct work *work)
{
	if (!work->resize)
		return is_address(work->sibling_of);
	EACH(endpoint, work->resize->endpoints)
		if (!endpoint->label || !endpoint->path || endpoint->index >= P2P_BARS)
			return false;
	return is_address(work->resize->root_port);
}

bool work_is_left(const struct p2p_root *root)
{
	return p2p_root_has(root, PATH);
}

int work_load(const struct p2p_root *root, struct p2p_arena *arena, struct work *ret,
	      struct p2p_error *err)
{
	struct work work = {};

	int r = p2p_record_load(&format, root, PATH, &work, arena, err);
	if (r < 0 && r != -ENOENT)
		return r;
	if (r == 0 && !makes_sense(&work))
		return p2p_fail(err, -EINVAL, "%s" PATH " makes no sense", root->path);
	*ret = work;
	return 0;
}

int work_save(const struct p2p_root *root, const struct work *work, struct p2p_error *err)
{
	return p2p_record_save(&format, root, PATH, work, err);
}
