/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "store/paused-devices.h"
#include "base/fields.h"

#define FORMAT "p2pd-paused-devices"
#define VERSION 1

static const struct p2p_field place_fields[] = {
	P2P_FIELD("address", struct p2p_place, address),
	P2P_FIELD("path", struct p2p_place, path),
	{},
};

json_object *p2p_places_to_json(struct p2p_places places)
{
	bool failed = false;
	struct p2p_json root = p2p_json_root(&failed);
	AUTO(json_object_putp) json_object *document = root.node;

	p2p_json_string(root, "format", FORMAT);
	p2p_json_number(root, "version", VERSION);

	struct p2p_json devices = p2p_json_array(root, "devices");
	EACH(place, places)
		p2p_fields_write(p2p_json_object(devices, NULL), place_fields, place);
	return failed ? NULL : STEAL(document);
}

int p2p_places_parse(struct p2p_arena *arena, const char *text, struct p2p_places *ret,
		     struct p2p_error *err)
{
	AUTO(json_object_putp) json_object *document = NULL;
	struct p2p_places places = {};

	int r = p2p_json_parse_format(text, FORMAT, VERSION, &document, err);
	if (r < 0)
		return r;
	EACH_JSON(item, p2p_get(document, "devices")) {
		struct p2p_place place = {};
		p2p_address address;

		r = p2p_fields_read(item, place_fields, &place, arena, err);
		if (r < 0)
			return r;
		if (!place.address || !place.path || !p2p_address_parse(place.address, &address))
			return p2p_fail(err, -EINVAL, "a device's entry makes no sense");
		P2P_APPEND(arena, places, place);
	}
	if (arena->failed)
		return p2p_fail_memory(err);
	if (!places.count)
		return p2p_fail(err, -EINVAL, "'devices' is missing");
	*ret = places;
	return 0;
}
