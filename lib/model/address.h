/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/number.h"

/* Domain, bus, device and function in one number, which sorts as lspci does. */
typedef uint64_t p2p_address;

#define P2P_ADDRESS(domain, bus, devfn) ((p2p_address)(domain) << 16 | (bus) << 8 | (devfn))
#define P2P_DOMAIN(address) ((unsigned)((address) >> 16))
#define P2P_BUS(address) ((unsigned)((address) >> 8 & 0xff))
#define P2P_DEVFN(address) ((unsigned)(0xff & (address)))
#define P2P_SLOT(address) (P2P_DEVFN(address) >> 3)
#define P2P_FUNCTION(address) (P2P_DEVFN(address) & 7)

/* A domain that Linux never uses. A GPU known only by a tool's number has that as its bus. */
#define P2P_PLACEHOLDER_DOMAIN UINT32_MAX

/* For [domain:]bus:device.function and device.function. They return what follows, or NULL. */
const char *p2p_address_scan(const char *text, p2p_address *ret);
const char *p2p_devfn_scan(const char *text, unsigned *ret);

/* Whether the address, as text, is in P2P_PLACEHOLDER_DOMAIN. */
static inline bool p2p_address_is_placeholder(const char *text)
{
	return startswith(text, "ffffffff:");
}

bool p2p_address_parse(const char *text, p2p_address *ret);
struct p2p_label p2p_address_label(p2p_address address);

struct p2p_addresses {
	p2p_address *items;
	size_t count;
};

bool p2p_addresses_have(struct p2p_addresses addresses, p2p_address address);

/* One ID (1000:c010), a range (1000:c010-c012) or a vendor's all (10b5:*). */
struct p2p_id_range {
	uint16_t vendor, first, last;
};

struct p2p_ids {
	struct p2p_id_range *items;
	size_t count;
};

bool p2p_id_parse(const char *text, struct p2p_id_range *ret);
bool p2p_ids_have(struct p2p_ids ids, uint16_t vendor, uint16_t device);
