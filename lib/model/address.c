/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "model/address.h"

const char *p2p_devfn_scan(const char *text, unsigned *ret)
{
	uint64_t slot, function;

	text = p2p_scan_hex(text, 0x1f, &slot);
	if (!text || *text != '.')
		return NULL;
	text = p2p_scan_hex(text + 1, 7, &function);
	if (!text)
		return NULL;
	*ret = (unsigned)(slot << 3 | function);
	return text;
}

const char *p2p_address_scan(const char *text, p2p_address *ret)
{
	uint64_t domain = 0, bus, second;
	unsigned devfn;

	text = p2p_scan_hex(text, UINT32_MAX, &bus);
	if (!text || *text != ':')
		return NULL;
	text++;

	/* If a second colon follows, the first number was the domain. */
	const char *rest = p2p_scan_hex(text, 0xff, &second);
	if (rest && *rest == ':') {
		domain = bus;
		bus = second;
		text = rest + 1;
	}
	if (bus > 0xff)
		return NULL;
	text = p2p_devfn_scan(text, &devfn);
	if (!text)
		return NULL;
	*ret = P2P_ADDRESS(domain, bus, devfn);
	return text;
}

bool p2p_address_parse(const char *text, p2p_address *ret)
{
	text = p2p_address_scan(text, ret);
	return text && !*text;
}

struct p2p_label p2p_address_label(p2p_address address)
{
	return p2p_label("%04x:%02x:%02x.%u", P2P_DOMAIN(address), P2P_BUS(address),
			 P2P_SLOT(address), P2P_FUNCTION(address));
}

bool p2p_addresses_have(struct p2p_addresses addresses, p2p_address address)
{
	EACH(item, addresses)
		if (*item == address)
			return true;
	return false;
}

bool p2p_id_parse(const char *text, struct p2p_id_range *ret)
{
	uint64_t vendor, first = 0, last = 0xffff;

	text = p2p_scan_hex(text, 0xffff, &vendor);
	if (!text || *text != ':')
		return false;
	text++;
	if (!streq(text, "*")) {
		text = p2p_scan_hex(text, 0xffff, &first);
		last = first;
		if (text && *text == '-')
			text = p2p_scan_hex(text + 1, 0xffff, &last);
		if (!text || *text || last < first)
			return false;
	}
	*ret = (struct p2p_id_range){ (uint16_t)vendor, (uint16_t)first, (uint16_t)last };
	return true;
}

bool p2p_ids_have(struct p2p_ids ids, uint16_t vendor, uint16_t device)
{
	EACH(range, ids)
		if (range->vendor == vendor && device >= range->first && device <= range->last)
			return true;
	return false;
}
