/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/acs-option.h"

/* pci:vendor:device, with or without a subsystem's pair. We take a subsystem to match. */
static bool parse_id(const char *text, struct p2p_acs_entry *entry)
{
	uint64_t numbers[4] = {};
	unsigned count = 0;

	do
		text = p2p_scan_hex(text + (count > 0), 0xffff, &numbers[count]);
	while (text && ++count < 4 && *text == ':');
	entry->vendor = (uint16_t)numbers[0];
	entry->device = (uint16_t)numbers[1];
	return text && !*text && count % 2 == 0;
}

static bool parse_path(struct p2p_arena *arena, const char *text, struct p2p_acs_entry *entry)
{
	struct p2p_strings steps = {};
	unsigned devfn;

	P2P_APPEND(arena, steps, "");
	text = p2p_address_scan(text, &entry->start);
	while (text && *text == '/' && (text = p2p_devfn_scan(text + 1, &devfn)))
		P2P_APPEND(arena, steps, p2p_format(arena, "%02x.%u", devfn >> 3, devfn & 7));
	entry->path = p2p_join(arena, steps, "/");
	return text && !*text;
}

struct p2p_acs_entry p2p_acs_entry_parse(struct p2p_arena *arena, const char *text)
{
	struct p2p_acs_entry entry = { .text = text };
	const char *id = startswith(text, "pci:");

	entry.valid = id ? parse_id(id, &entry) : parse_path(arena, text, &entry);
	return entry;
}

static struct p2p_acs_entry parse_with_flags(struct p2p_arena *arena, const char *text)
{
	size_t flags = strspn(text, "01xX");
	struct p2p_acs_entry entry = {};

	if (flags > 0 && flags <= 7 && text[flags] == '@')
		entry = p2p_acs_entry_parse(arena, text + flags + 1);
	entry.text = text;
	return entry;
}

struct p2p_acs_entries p2p_acs_entries(struct p2p_arena *arena, struct p2p_cmdline line,
				       const char *option)
{
	struct p2p_strings items = p2p_cmdline_items(arena, line, "pci");
	struct p2p_acs_entries entries = {};
	const char *list = "";

	EACH(item, items)
		list = startswith(*item, option) ?: list;

	struct p2p_strings parts = p2p_split(arena, list, ';');
	EACH(part, parts)
		if (**part)
			P2P_APPEND(arena, entries,
				   streq(option, P2P_CONFIG_ACS)
					   ? parse_with_flags(arena, *part)
					   : p2p_acs_entry_parse(arena, *part));
	return entries;
}

static bool entry_names(struct p2p_arena *arena, const struct p2p_acs_entry *entry,
			const struct p2p_device *dev)
{
	if (!entry->path)
		return (!entry->vendor || entry->vendor == dev->vendor) &&
		       (!entry->device || entry->device == dev->device);

	const struct p2p_device *start = dev;
	for (const char *slash = entry->path; start && (slash = strchr(slash, '/')); slash++)
		start = start->parent;
	if (!start || start->address != entry->start)
		return false;

	const char *path = p2p_device_path(arena, dev);
	return !arena->failed && streq(path + strlen(path) - strlen(entry->path), entry->path);
}

bool p2p_acs_entries_name(struct p2p_arena *arena, struct p2p_acs_entries entries,
			  const struct p2p_device *dev)
{
	EACH(entry, entries) {
		if (!entry->valid)
			return false;
		if (entry_names(arena, entry, dev))
			return true;
	}
	return false;
}
