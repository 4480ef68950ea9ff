/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "cmdline/reservation.h"

#define ANY_ID UINT32_MAX

static void add_parts(struct p2p_arena *arena, struct p2p_strings *list, const char *value,
		      char separator)
{
	struct p2p_strings parts = p2p_split(arena, value, separator);

	EACH(part, parts)
		P2P_APPEND(arena, *list, *part);
}

/* The last parameter of a name is the one in force, but holding for the others too does no harm. */
struct p2p_reservations p2p_reservations_parse(struct p2p_arena *arena, struct p2p_cmdline line)
{
	struct p2p_reservations found = {};

	EACH(parameter, line) {
		if (!parameter->value || parameter->for_init)
			continue;
		if (streq(parameter->name, "vfio_pci.ids") ||
		    streq(parameter->name, "pci_stub.ids"))
			add_parts(arena, &found.ids, parameter->value, ',');
		else if (streq(parameter->name, "xen_pciback.hide") ||
			 streq(parameter->name, "pciback.hide"))
			add_parts(arena, &found.addresses, parameter->value, '(');
	}
	return found;
}

/* VENDOR:DEVICE[:SUBVENDOR[:SUBDEVICE[:CLASS[:CLASS_MASK]]]]. Any subsystem is taken to match. */
static bool id_names(const char *text, const struct p2p_function *fn)
{
	enum {
		VENDOR,
		DEVICE,
		SUBVENDOR,
		SUBDEVICE,
		CLASS,
		CLASS_MASK,
		FIELDS
	};
	unsigned long field[FIELDS] = {};
	size_t count = 0;

	for (char *end; count < FIELDS; text = end + 1) {
		field[count] = strtoul(text, &end, 16);
		count += end != text;
		if (end == text || *end != ':')
			break;
	}
	if (count <= DEVICE || (field[CLASS] ^ fn->class_code) & field[CLASS_MASK])
		return false;
	return (field[VENDOR] == ANY_ID || field[VENDOR] == fn->vendor) &&
	       (field[DEVICE] == ANY_ID || field[DEVICE] == fn->device);
}

/* "03:00.0)", or with * for the function. */
static bool address_names(const char *text, const struct p2p_function *fn)
{
	int length = (int)strcspn(text, "*)");
	p2p_address address;

	if (text[length] != '*')
		return p2p_address_scan(text, &address) && address == fn->address;
	return p2p_address_parse(p2p_label("%.*s0", length, text).text, &address) &&
	       address >> 3 == fn->address >> 3;
}

bool p2p_reservations_name(const struct p2p_reservations *reservations,
			   const struct p2p_function *fn)
{
	EACH(id, reservations->ids)
		if (id_names(*id, fn))
			return true;
	EACH(address, reservations->addresses)
		if (address_names(*address, fn))
			return true;
	return false;
}

void p2p_reservations_mark(struct p2p_facts *facts, struct p2p_cmdline options)
{
	AUTO(p2p_arena_done) struct p2p_arena scratch = {};
	struct p2p_reservations reservations = p2p_reservations_parse(&scratch, options);

	EACH(fn, facts->functions)
		if (!(*fn)->driver && !p2p_function_is_bridge(*fn) &&
		    p2p_reservations_name(&reservations, *fn))
			(*fn)->reserved_at_boot = true;
	facts->arena.failed |= scratch.failed;
}
