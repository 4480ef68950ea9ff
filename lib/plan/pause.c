/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "plan/pause.h"
#include "model/tree.h"
#include "plan/peers.h"

const struct p2p_place *p2p_places_behind(struct p2p_arena *arena, struct p2p_places places,
					  const struct p2p_device *port)
{
	if (!places.count)
		return NULL;

	const char *reach = p2p_device_path(arena, p2p_device_guest_reach(port));
	EACH(place, places)
		if (startswith(place->path, reach) || startswith(reach, place->path))
			return place;
	return NULL;
}

static const struct p2p_device *find_device(const struct p2p_snapshot *snap,
					    const struct p2p_peers *peers, const char *name)
{
	p2p_address address;

	if (p2p_address_parse(name, &address))
		return p2p_snapshot_find(snap, address);
	EACH(peer, peers->all)
		if (strcasecmp(peer->label, name) == 0)
			return peer->dev;
	EACH(dev, snap->devices)
		if (streq(dev->fn->rdma_name, name))
			return dev;
	return NULL;
}

static const struct p2p_place *find_place(struct p2p_places places, const char *name)
{
	p2p_address address;

	if (!p2p_address_parse(name, &address))
		return NULL;
	EACH(place, places)
		if (streq(place->address, p2p_address_label(address).text))
			return place;
	return NULL;
}

struct p2p_place p2p_place_copy(struct p2p_arena *arena, struct p2p_place place)
{
	return (struct p2p_place){ p2p_format(arena, "%s", place.address),
				   p2p_format(arena, "%s", place.path) };
}

/* A pause can be ended for a device that has gone since, so `paused` is searched too. */
static int resolve(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		   const struct p2p_policy *policy, struct p2p_places paused,
		   struct p2p_strings names, struct p2p_places *ret, struct p2p_error *err)
{
	struct p2p_places places = {};
	struct p2p_peers peers;

	if (p2p_peers_find(arena, snap, policy, &peers) < 0)
		return p2p_fail_memory(err);
	EACH(name, names) {
		const struct p2p_device *dev = find_device(snap, &peers, *name);
		const struct p2p_place *gone = find_place(paused, *name);

		if (dev && p2p_device_is_placed(dev))
			P2P_APPEND(arena, places,
				   (struct p2p_place){ dev->label, p2p_device_path(arena, dev) });
		else if (gone)
			P2P_APPEND(arena, places, p2p_place_copy(arena, *gone));
		else
			return p2p_fail(
				err, -ENODEV,
				"there is no device '%s'; give an address such as 0000:05:00.0, or a label such as gpu0",
				*name);
	}
	*ret = places;
	return 0;
}

/* Virtual functions on different buses can share a path, so that alone does not identify. */
static bool is_among(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		     struct p2p_places places, const struct p2p_place *paused)
{
	const struct p2p_device *dev = p2p_snapshot_find_label(snap, paused->address);
	bool has_moved = !dev || !streq(p2p_device_path(arena, dev), paused->path);

	EACH(place, places)
		if (streq(place->path, paused->path) &&
		    (has_moved || streq(place->address, paused->address)))
			return true;
	return false;
}

static struct p2p_strings scope_of(struct p2p_arena *arena, const struct p2p_snapshot *snap,
				   struct p2p_places places)
{
	struct p2p_strings scope = {};

	EACH(place, places)
		P2P_APPEND(arena, scope, place->address);
	EACH(dev, snap->devices)
		if (p2p_device_is_port(dev) && p2p_places_behind(arena, places, dev))
			P2P_APPEND(arena, scope, dev->label);
	return scope;
}

int p2p_pause_request(struct p2p_arena *arena, const struct p2p_snapshot *snap,
		      const struct p2p_policy *policy, struct p2p_pause before,
		      struct p2p_request request, struct p2p_pause_change *ret,
		      struct p2p_error *err)
{
	bool restoring = request.intent == P2P_INTENT_RESTORE;
	struct p2p_pause after = { .all = before.all };
	struct p2p_places named = {};

	if (request.devices.count) {
		int r = resolve(arena, snap, policy,
				restoring ? (struct p2p_places){} : before.devices, request.devices,
				&named, err);
		if (r < 0)
			return r;
	} else if (restoring) {
		after.all = true;
	} else if (request.intent == P2P_INTENT_APPLY) {
		after.all = false;
	}

	EACH(place, before.devices)
		if (!is_among(arena, snap, named, place))
			P2P_APPEND(arena, after.devices, p2p_place_copy(arena, *place));
	EACH(place, named)
		if (restoring && !is_among(arena, snap, after.devices, place))
			P2P_APPEND(arena, after.devices, *place);
	*ret = (struct p2p_pause_change){ after, scope_of(arena, snap, named) };
	return arena->failed ? p2p_fail_memory(err) : 0;
}
