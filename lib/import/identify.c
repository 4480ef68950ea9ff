/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * libpci cannot look an ID up by its name, so an index is built by asking it for every ID. That
 * takes about 15 ms for the vendors, and again for each vendor's devices.
 */

#include <fnmatch.h>
#include <pci/pci.h>
#include <setjmp.h>

#include "import/identify.h"

#define NAME_BYTES 256
#define MAX_VENDOR_WORDS 12
#define MAX_INDEXES 32 /* more vendors than a machine has */

struct entry {
	const char *name;
	uint16_t id;
	bool ambiguous; /* higher IDs have the same name */
};

/* One vendor's devices or, for vendor 0, all vendors; sorted by name. */
struct index {
	uint16_t vendor;
	struct entry *items;
	size_t count;
};

struct identifier {
	const struct p2p_hardware *hw;
	struct p2p_arena arena;
	struct pci_access *pci;
	LIST(struct index) indexes;
};

/* libpci's error handler must not return, and its default one exits. */
static jmp_buf load_failed;

static __attribute__((noreturn)) void PRINTF(1, 2) on_load_error(char *format, ...)
{
	longjmp(load_failed, 1);
}

/* Names need no pci_init(), which would look at this machine's buses. */
static void load_names(struct identifier *id)
{
	id->pci = pci_alloc();
	id->pci->error = on_load_error;
	id->pci->id_lookup_mode = PCI_LOOKUP_NO_NUMBERS | PCI_LOOKUP_NO_HWDB;
	/* After a malformed line in pci.ids, the names before it are still usable. */
	if (setjmp(load_failed) == 0)
		pci_load_name_list(id->pci);
}

static int entry_compare(const void *a, const void *b)
{
	return strcmp(((const struct entry *)a)->name, ((const struct entry *)b)->name);
}

static void merge_equal_names(struct index *index)
{
	size_t unique = 0;

	EACH(entry, *index) {
		struct entry *last = unique ? &index->items[unique - 1] : NULL;

		if (!last || !streq(last->name, entry->name)) {
			index->items[unique++] = *entry;
			continue;
		}
		last->id = MIN(last->id, entry->id);
		last->ambiguous = true;
	}
	index->count = unique;
}

static struct index build_index(struct identifier *id, uint16_t vendor)
{
	struct index index = { .vendor = vendor };
	char buffer[NAME_BYTES];

	if (!id->pci)
		load_names(id);
	for (int number = 0; number <= UINT16_MAX; number++) {
		const char *name;

		if (vendor)
			name = pci_lookup_name(id->pci, buffer, sizeof(buffer), PCI_LOOKUP_DEVICE,
					       vendor, number);
		else
			name = pci_lookup_name(id->pci, buffer, sizeof(buffer), PCI_LOOKUP_VENDOR,
					       number);
		if (name)
			P2P_APPEND(&id->arena, index,
				   (struct entry){ p2p_import(&id->arena, name), (uint16_t)number,
						   false });
	}
	if (index.count)
		qsort(index.items, index.count, sizeof(*index.items), entry_compare);
	merge_equal_names(&index);
	return index;
}

/* The vendor's device of this name or, for vendor 0, the vendor of this name. NULL if unlisted. */
static const struct entry *find_in_pci_ids(struct identifier *id, uint16_t vendor, const char *name)
{
	const struct entry key = { .name = name };
	struct index *index = NULL;

	EACH(built, id->indexes)
		if (built->vendor == vendor)
			index = built;
	if (!index && id->indexes.count < MAX_INDEXES) {
		index = P2P_PUSH(&id->arena, id->indexes);
		if (index)
			*index = build_index(id, vendor);
	}
	if (!index || !index->count)
		return NULL;
	return bsearch(&key, index->items, index->count, sizeof(key), entry_compare);
}

static bool any_glob_matches(struct p2p_strings globs, const char *text)
{
	EACH(glob, globs)
		if (fnmatch(*glob, text, 0) == 0)
			return true;
	return false;
}

/* These return the ID of the vendor with this name, or 0. */
static uint16_t vendor_from_hardware_data(struct identifier *id, const char *name)
{
	uint16_t found = 0;

	EACH(vendor, id->hw->vendors)
		if (any_glob_matches(vendor->names, name))
			found = vendor->id;
	return found;
}

static uint16_t vendor_from_pci_ids(struct identifier *id, const char *name)
{
	const struct entry *listed = find_in_pci_ids(id, 0, name);

	return listed ? listed->id : 0;
}

/* Finds the longest run of leading words that names a vendor. Returns the rest, or NULL. */
static const char *identify_vendor(struct identifier *id, struct p2p_function *fn,
				   uint16_t (*lookup)(struct identifier *id, const char *name))
{
	char text[NAME_BYTES] = "";

	memcpy(text, fn->name, strnlen(fn->name, sizeof(text) - 1));

	char *end = text;
	for (int words = 0; words <= MAX_VENDOR_WORDS && *end; words++)
		end = strchrnul(end + 1, ' ');
	*end = '\0';
	for (char *space = strrchr(text, ' '); space; space = strrchr(text, ' ')) {
		*space = '\0';
		fn->vendor = lookup(id, text);
		if (fn->vendor)
			return fn->name + (space - text) + 1;
	}
	return NULL;
}

static void guess_device(struct p2p_function *fn, struct p2p_ids ids, struct p2p_strings names)
{
	if (!fn->device && ids.items[0].vendor == fn->vendor && any_glob_matches(names, fn->name)) {
		fn->device = ids.items[0].first;
		fn->id_guessed = ids.count > 1 || ids.items[0].first != ids.items[0].last;
	}
}

static void identify_device(struct identifier *id, struct p2p_function *fn)
{
	const char *number = startswith(fn->name, "Device ");
	uint64_t device;

	if (!number)
		number = startswith(fn->name, "Unknown device ");
	if (number && p2p_scan_hex(number, 0xffff, &device)) {
		fn->device = (uint16_t)device;
		fn->name = NULL;
		return;
	}

	const struct entry *listed = find_in_pci_ids(id, fn->vendor, fn->name);
	if (listed) {
		fn->device = listed->id;
		fn->id_guessed = listed->ambiguous;
	}
	/* The file's author may have had a newer pci.ids, or an older one. */
	EACH(family, id->hw->families)
		guess_device(fn, family->ids, family->names);
	EACH(model, id->hw->models)
		guess_device(fn, model->ids, model->names);
}

void p2p_identify_by_name(const struct p2p_hardware *hw, struct p2p_facts *facts)
{
	struct identifier id = { .hw = hw };

	EACH(item, facts->functions) {
		struct p2p_function *fn = *item;

		if (fn->vendor) /* the registers gave the ID, which will give the name */
			fn->name = NULL;
		if (!fn->name || !fn->class_code)
			continue;

		const char *model = identify_vendor(&id, fn, vendor_from_hardware_data);
		if (!model)
			model = identify_vendor(&id, fn, vendor_from_pci_ids);
		if (!model) {
			const char *number = startswith(fn->name, "Vendor ");
			uint64_t vendor;

			if (number && p2p_scan_hex(number, 0xffff, &vendor))
				fn->vendor = (uint16_t)vendor;
			continue;
		}
		fn->name = model;
		identify_device(&id, fn);
	}
	facts->arena.failed |= id.arena.failed;
	if (id.pci)
		pci_cleanup(id.pci);
	p2p_arena_done(&id.arena);
}
