/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "base/macro.h"
#include "base/tristate.h"

/* ACS control, PCIe base specification 7.7.8. Only these seven bits are ever written. */
#define P2P_ACS_BITS 0x7f
#define P2P_ACS_REQUEST_REDIRECT 0x24 /* egress control acts on requests too */
#define P2P_ACS_COMPLETION_REDIRECT 0x08
#define P2P_ACS_UPSTREAM_FORWARDING 0x10
#define P2P_ACS_REDIRECT 0x2c /* request redirect, completion redirect, egress control */
#define P2P_ACS_ISOLATE 0x1d  /* what the kernel sets when there is an IOMMU */

#define P2P_VENDOR_AMD 0x1002
#define P2P_VENDOR_AMD_CPU 0x1022
#define P2P_VENDOR_NVIDIA 0x10de
#define P2P_VENDOR_INTEL 0x8086

#define P2P_BARS 6

enum p2p_type {
	P2P_TYPE_UNKNOWN,
	P2P_TYPE_CONVENTIONAL, /* not PCI Express */
	P2P_TYPE_ENDPOINT,
	P2P_TYPE_INTEGRATED, /* part of the root complex */
	P2P_TYPE_ROOT,
	P2P_TYPE_UPSTREAM,
	P2P_TYPE_DOWNSTREAM,
	P2P_TYPE_BRIDGE, /* to or from conventional PCI */
};

extern const char *const p2p_tristate_names[], *const p2p_type_names[], *const p2p_acs_bit_names[];

/* What the checks need from one function's config space, whichever source it came from. */
struct p2p_registers {
	bool gone; /* it read as all ones */
	struct p2p_unreadable_register {
		uint16_t offset, value;
	} unreadable; /* the first that gave no valid answer, and what it gave; else zero */
	uint16_t vendor, device;
	uint32_t class_code;
	enum p2p_type type;

	uint8_t secondary, subordinate; /* a bridge's buses */
	enum p2p_tristate window;       /* whether its prefetchable window is open */
	uint64_t window_bytes;
	bool plain_window; /* its other memory window is open; read only from lspci's output */

	bool bars_read;
	struct p2p_bar_register {
		uint64_t address;
		bool wide; /* 64 bits */

		/* From the Resizable BAR capability. Only config space gives the first two. */
		uint16_t control_offset;
		uint32_t sizes; /* bit N offers 2^N MiB */
		uint64_t bytes, max_bytes;
	} bar[P2P_BARS];
	enum p2p_tristate rebar;

	uint8_t speed, max_speed, target_speed; /* generations */
	uint8_t width, max_width;
	bool link_active, reports_link_active;
	bool tag_completer, tag_requester, tag_enabled; /* 10-bit tags */

	enum p2p_tristate completes_atomics; /* 32- and 64-bit AtomicOps */

	enum p2p_tristate acs;
	uint16_t acs_offset, acs_supported, acs_control;

	uint32_t aer_uncorrectable, aer_correctable; /* latched status, masked bits left out */
	uint16_t vf_count, vf_offset, vf_stride;
};

/* Reads one aligned dword. False for what the source does not have. */
typedef bool (*p2p_config_reader)(void *source, unsigned offset, uint32_t *ret);

enum p2p_extent {
	P2P_READ_ALL,
	P2P_READ_ACS, /* for a bridge on no peer's path: its identity, type, buses and ACS */
};

/* Overwrites what it can read, and leaves the rest of `regs` as it is. */
void p2p_registers_decode(struct p2p_registers *regs, enum p2p_extent extent,
			  p2p_config_reader read, void *source);

/* Where the control word lies within the ACS capability. */
unsigned p2p_acs_control_offset(const struct p2p_registers *regs);
