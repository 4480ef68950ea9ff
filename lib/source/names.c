/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <fnmatch.h>

#include "source/names.h"
#include "source/pci-ids.h"

#define MAX_KNOWN 1024

struct p2p_name {
	uint16_t vendor, device;
	const char *text;
	bool ambiguous;
};

void p2p_names_done(struct p2p_names *names)
{
	p2p_arena_done(&names->arena);
}

static const char *name_of(struct p2p_names *names, struct p2p_pci_ids *db,
			   const struct p2p_device *dev)
{
	struct p2p_name name = { .vendor = dev->vendor, .device = dev->device };

	EACH(known, names->known)
		if (known->vendor == dev->vendor && known->device == dev->device)
			return known->text;
	if (names->known.count == MAX_KNOWN)
		return NULL;
	for (struct p2p_pci_ids_cursor c = p2p_pci_ids_list(db, dev->vendor);
	     !name.text && p2p_pci_ids_next(&c);)
		if (c.id == dev->device)
			name.text = p2p_import(&names->arena, c.name);
	P2P_APPEND(&names->arena, names->known, name);
	return name.text;
}

void p2p_names_assign(struct p2p_names *names, const struct p2p_hardware *hw,
		      struct p2p_snapshot *snap)
{
	AUTO(p2p_pci_ids_done) struct p2p_pci_ids db = {};

	EACH(item, snap->devices) {
		struct p2p_device *dev = *item;
		const struct p2p_model *model = dev->on_path ? p2p_hardware_model(hw, dev) : NULL;

		if (model && model->name)
			dev->name = model->name;
		else if (dev->on_path && dev->vendor && dev->device && !dev->name)
			dev->name = p2p_import(&snap->arena, name_of(names, &db, dev));
	}
}

struct index {
	struct p2p_name *items;
	size_t count;
};

struct identifier {
	const struct p2p_hardware *hw;
	struct p2p_arena arena;
	struct p2p_pci_ids db;
	struct index vendors;
	struct index **devices; /* by vendor, made on demand */
};

static int name_compare(const void *a, const void *b)
{
	return strcmp(((const struct p2p_name *)a)->text, ((const struct p2p_name *)b)->text);
}

/* All of one vendor's devices or, for 0, all vendors; sorted by name. */
static struct index index_build(struct identifier *id, uint16_t vendor)
{
	struct index index = {};
	size_t kept = 0;

	for (struct p2p_pci_ids_cursor c = p2p_pci_ids_list(&id->db, vendor); p2p_pci_ids_next(&c);)
		P2P_APPEND(&id->arena, index,
			   (struct p2p_name){ vendor ?: c.id, c.id, p2p_import(&id->arena, c.name),
					      false });
	if (index.count)
		qsort(index.items, index.count, sizeof(*index.items), name_compare);
	EACH(name, index) {
		struct p2p_name *last = kept ? &index.items[kept - 1] : NULL;

		if (!last || !streq(last->text, name->text)) {
			index.items[kept++] = *name;
			continue;
		}
		last->device = MIN(last->device, name->device);
		last->ambiguous = true;
	}
	index.count = kept;
	return index;
}

static const struct p2p_name *index_find(const struct index *index, const char *text)
{
	const struct p2p_name key = { .text = text };

	return index->count ? bsearch(&key, index->items, index->count, sizeof(key), name_compare)
			    : NULL;
}

static bool any_glob_matches(struct p2p_strings globs, const char *text)
{
	EACH(glob, globs)
		if (fnmatch(*glob, text, 0) == 0)
			return true;
	return false;
}

/* Tries the name's leading words, most first, as a maker's. Returns the rest, or NULL. */
static const char *identify_vendor(struct identifier *id, struct p2p_device *dev, bool by_data)
{
	char text[P2P_NAME_MAX] = "";

	if (!by_data && !id->vendors.items)
		id->vendors = index_build(id, 0);
	memcpy(text, dev->name, strnlen(dev->name, sizeof(text) - 1));
	for (char *space; (space = strrchr(text, ' '));) {
		*space = '\0';

		const struct p2p_name *listed = by_data ? NULL : index_find(&id->vendors, text);
		if (listed)
			dev->vendor = listed->vendor;
		EACH(vendor, id->hw->vendors)
			if (by_data && any_glob_matches(vendor->names, text))
				dev->vendor = vendor->id;
		if (dev->vendor)
			return dev->name + (space - text) + 1;
	}
	return NULL;
}

static void guess_device(struct p2p_device *dev, struct p2p_ids ids, struct p2p_strings names)
{
	if (!dev->device && ids.items[0].vendor == dev->vendor &&
	    any_glob_matches(names, dev->name)) {
		dev->device = ids.items[0].first;
		dev->id_guessed = ids.count > 1 || ids.items[0].first != ids.items[0].last;
	}
}

static void identify_device(struct identifier *id, struct p2p_device *dev)
{
	const char *number =
		startswith(dev->name, "Device ") ?: startswith(dev->name, "Unknown device ");
	uint64_t device;

	if (number && p2p_scan_hex(number, 0xffff, &device)) {
		dev->device = (uint16_t)device;
		dev->name = NULL;
		return;
	}
	if (!id->devices[dev->vendor] &&
	    (id->devices[dev->vendor] = p2p_alloc(&id->arena, 1, sizeof(struct index))))
		*id->devices[dev->vendor] = index_build(id, dev->vendor);

	const struct p2p_name *listed =
		id->devices[dev->vendor] ? index_find(id->devices[dev->vendor], dev->name) : NULL;
	if (listed) {
		dev->device = listed->device;
		dev->id_guessed = listed->ambiguous;
	}
	/* The file's author may have had a newer pci.ids, or an older one. */
	EACH(family, id->hw->families)
		guess_device(dev, family->ids, family->names);
	EACH(model, id->hw->models)
		guess_device(dev, model->ids, model->names);
}

void p2p_names_identify(const struct p2p_hardware *hw, struct p2p_snapshot *snap)
{
	struct identifier id = { .hw = hw };

	id.devices = p2p_alloc(&id.arena, 0x10000, sizeof(struct index *));
	EACH(item, snap->devices) {
		struct p2p_device *dev = *item;

		if (dev->vendor) /* the registers gave the ID, which will give the name */
			dev->name = NULL;
		if (!id.devices || !dev->name || !dev->class_code)
			continue;

		const char *model =
			identify_vendor(&id, dev, true) ?: identify_vendor(&id, dev, false);
		uint64_t vendor;
		if (!model && startswith(dev->name, "Vendor ") &&
		    p2p_scan_hex(dev->name + strlen("Vendor "), 0xffff, &vendor))
			dev->vendor = (uint16_t)vendor;
		if (!model)
			continue;
		dev->name = model;
		identify_device(&id, dev);
	}
	snap->arena.failed |= id.arena.failed;
	p2p_pci_ids_done(&id.db);
	p2p_arena_done(&id.arena);
}
