/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cmdline/acs-option.h"

static const char *scan_id_pair(const char *text, uint64_t *ret_vendor, uint64_t *ret_device)
{
	text = p2p_scan_hex(text, 0xffff, ret_vendor);
	if (!text || *text != ':')
		return NULL;
	return p2p_scan_hex(text + 1, 0xffff, ret_device);
}

/* pci:VENDOR:DEVICE[:SUBVENDOR:SUBDEVICE]. Subsystem IDs are not read, so any is taken to match. */
static bool parse_id(const char *text, struct p2p_acs_entry *entry)
{
	uint64_t vendor = 0, device = 0, unused;

	text = scan_id_pair(text, &vendor, &device);
	entry->vendor = (uint16_t)vendor;
	entry->device = (uint16_t)device;
	if (text && *text == ':')
		text = scan_id_pair(text + 1, &unused, &unused);
	return text && !*text;
}

static bool parse_path(struct p2p_arena *arena, const char *text, struct p2p_acs_entry *entry)
{
	struct p2p_strings hops = {};
	unsigned devfn;

	P2P_APPEND(arena, hops, "");
	text = p2p_address_scan(text, &entry->start);
	while (text && *text == '/') {
		text = p2p_devfn_scan(text + 1, &devfn);
		if (text)
			P2P_APPEND(arena, hops,
				   p2p_format(arena, "%02x.%u", devfn >> 3, devfn & 7));
	}
	entry->path = p2p_join(arena, hops, "/");
	return text && !*text;
}

struct p2p_acs_entry p2p_acs_entry_parse(struct p2p_arena *arena, const char *text)
{
	struct p2p_acs_entry entry = { .text = text };
	const char *id = startswith(text, "pci:");

	if (id)
		entry.valid = parse_id(id, &entry);
	else
		entry.valid = parse_path(arena, text, &entry);
	return entry;
}

static struct p2p_acs_entry parse_with_flags(struct p2p_arena *arena, const char *text)
{
	size_t flags = strspn(text, "01xX");
	struct p2p_acs_entry entry = {};

	if (flags > 0 && flags <= 7 && text[flags] == '@')
		entry = p2p_acs_entry_parse(arena, text + flags + 1);
	entry.text = text;
	for (size_t bit = 0; entry.valid && bit < flags; bit++) {
		char flag = text[flags - 1 - bit];

		entry.mask |= (flag == '0' || flag == '1') << bit;
		entry.value |= (flag == '1') << bit;
	}
	return entry;
}

struct p2p_acs_entries p2p_acs_entries(struct p2p_arena *arena, struct p2p_cmdline line,
				       const char *option)
{
	struct p2p_strings items = p2p_cmdline_items(arena, line, "pci");
	struct p2p_acs_entries entries = {};
	const char *list = "";

	EACH(item, items)
		if (startswith(*item, option))
			list = *item + strlen(option);

	struct p2p_strings parts = p2p_split(arena, list, ';');
	EACH(part, parts) {
		if (!**part)
			continue;
		if (streq(option, P2P_CONFIG_ACS))
			P2P_APPEND(arena, entries, parse_with_flags(arena, *part));
		else
			P2P_APPEND(arena, entries, p2p_acs_entry_parse(arena, *part));
	}
	return entries;
}

static bool entry_names(struct p2p_arena *arena, const struct p2p_acs_entry *entry,
			const struct p2p_device *dev)
{
	if (!entry->path)
		return (!entry->vendor || entry->vendor == dev->fn->vendor) &&
		       (!entry->device || entry->device == dev->fn->device);

	const struct p2p_device *start = dev;
	for (const char *slash = entry->path; start && (slash = strchr(slash, '/')); slash++)
		start = start->parent;
	if (!start || start->address != entry->start)
		return false;

	const char *path = p2p_device_path(arena, dev);
	return !arena->failed && streq(path + strlen(path) - strlen(entry->path), entry->path);
}

const struct p2p_acs_entry *p2p_acs_entries_find(struct p2p_arena *arena,
						 struct p2p_acs_entries entries,
						 const struct p2p_device *dev)
{
	EACH(entry, entries) {
		if (!entry->valid)
			return NULL;
		if (entry_names(arena, entry, dev))
			return entry;
	}
	return NULL;
}
