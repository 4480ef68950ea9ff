/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Names come from udev's hardware database, which is pci.ids with an index. libpci would parse all
 * of pci.ids for the first name, which takes about 9 ms and 2 MiB.
 */

#include <systemd/sd-hwdb.h>

#include "source/names.h"

#define MAX_KNOWN 1024

struct p2p_name {
	uint16_t vendor, device;
	const char *text;
};

void p2p_names_done(struct p2p_names *names)
{
	p2p_arena_done(&names->arena);
}

static const char *lookup_cached(struct p2p_names *names, const struct p2p_function *fn)
{
	struct p2p_name name = { .vendor = fn->vendor, .device = fn->device };

	EACH(known, names->known)
		if (known->vendor == fn->vendor && known->device == fn->device)
			return known->text;
	if (names->known.count == MAX_KNOWN)
		return NULL;
	if (!names->hwdb && sd_hwdb_new(&names->hwdb) < 0)
		return NULL;

	struct p2p_label modalias = p2p_label("pci:v%08Xd%08X", fn->vendor, fn->device);
	const char *text;
	if (sd_hwdb_get(names->hwdb, modalias.text, "ID_MODEL_FROM_DATABASE", &text) >= 0)
		name.text = p2p_import(&names->arena, text);
	P2P_APPEND(&names->arena, names->known, name);
	return name.text;
}

const char *p2p_names_lookup(struct p2p_names *names, const struct p2p_hardware *hw,
			     const struct p2p_function *fn)
{
	const struct p2p_model *model = p2p_hardware_model(hw, fn);

	if (model && model->name)
		return model->name;
	if (fn->name || !fn->vendor || !fn->device)
		return fn->name;
	return lookup_cached(names, fn);
}

void p2p_names_close_database(struct p2p_names *names)
{
	names->hwdb = sd_hwdb_unref(names->hwdb);
}
