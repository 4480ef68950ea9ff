/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <linux/pci_regs.h>

#include "model/address.h"
#include "model/registers.h"

/* Newer than some kernel headers that we build with. PCIe base specification 7.5.3.15-16. */
#define DEVCAP2_TAG_COMPLETER (1U << 16)
#define DEVCAP2_TAG_REQUESTER (1U << 17)
#define DEVCTL2_TAG_ENABLE (1U << 12)

#define ALL_ONES UINT32_MAX
#define CONFIG_DWORDS (PCI_CFG_SPACE_EXP_SIZE / 4)

const char *const p2p_tristate_names[] = { "unknown", "no", "yes", NULL };

const char *const p2p_type_names[] = {
	"unknown",  "conventional", "endpoint", "integrated", "root",
	"upstream", "downstream",   "bridge",   NULL,
};

const char *const p2p_acs_bit_names[] = {
	"source-validation",   "translation-blocking", "request-redirect",  "completion-redirect",
	"upstream-forwarding", "egress-control",       "direct-translated", NULL,
};

struct decoder {
	struct p2p_registers *regs;
	enum p2p_extent extent;
	p2p_config_reader read;
	void *source;
	bool failed; /* a read failed, so what is read from then on is not to be trusted */
	bool visited[CONFIG_DWORDS];

	/* The dword that was read last, since its other half is often wanted next. */
	bool cached;
	unsigned cached_offset;
	uint32_t cached_value;
};

static uint32_t read_dword(struct decoder *d, unsigned offset)
{
	unsigned aligned = offset & ~3U;
	uint32_t value = 0;

	if (d->cached && d->cached_offset == aligned)
		return d->cached_value;
	if (aligned >= PCI_CFG_SPACE_EXP_SIZE || !d->read(d->source, aligned, &value)) {
		d->failed = true;
		return 0;
	}
	d->cached = true;
	d->cached_offset = aligned;
	d->cached_value = value;
	return value;
}

/*
 * Whether this read or an earlier one failed. No capability register holds all ones, so that value
 * means that the device has stopped answering, and the register is recorded as unreadable.
 */
static bool read_failed(struct decoder *d, unsigned offset, bool all_ones)
{
	if (all_ones) {
		d->regs->unreadable =
			(struct p2p_unreadable_register){ (uint16_t)offset, UINT16_MAX };
		d->failed = true;
	}
	return d->failed;
}

static uint16_t read_word(struct decoder *d, unsigned offset)
{
	return (uint16_t)(read_dword(d, offset) >> 8 * (offset & 2));
}

/* Capability lists come from the device, and may loop. */
static bool first_visit(struct decoder *d, unsigned offset)
{
	bool first = !d->visited[offset / 4];

	d->visited[offset / 4] = true;
	return first;
}

static void decode_bars(struct decoder *d)
{
	uint32_t raw[P2P_BARS + 1] = {};

	for (unsigned i = 0; i < P2P_BARS; i++)
		raw[i] = read_dword(d, PCI_BASE_ADDRESS_0 + 4 * i);
	if (d->failed)
		return;
	d->regs->bars_read = true;
	for (unsigned i = 0; i < P2P_BARS; i++) {
		struct p2p_bar_register *bar = &d->regs->bar[i];

		if (raw[i] & PCI_BASE_ADDRESS_SPACE_IO)
			continue;
		bar->address = raw[i] & PCI_BASE_ADDRESS_MEM_MASK;
		bar->wide =
			(raw[i] & PCI_BASE_ADDRESS_MEM_TYPE_MASK) == PCI_BASE_ADDRESS_MEM_TYPE_64;
		if (bar->wide) {
			i++; /* the next register holds the upper half */
			bar->address |= (uint64_t)raw[i] << 32;
		}
	}
}

static void decode_buses(struct decoder *d)
{
	uint32_t buses = read_dword(d, PCI_PRIMARY_BUS);

	if (d->failed)
		return;
	d->regs->secondary = (uint8_t)(buses >> 8);
	d->regs->subordinate = (uint8_t)(buses >> 16);
}

static void decode_window(struct decoder *d)
{
	uint32_t window = read_dword(d, PCI_PREF_MEMORY_BASE);
	uint64_t base = (window & 0xfff0) << 16;
	uint64_t limit = window | 0xfffff;

	if ((window & PCI_PREF_RANGE_TYPE_MASK) == PCI_PREF_RANGE_TYPE_64) {
		base |= (uint64_t)read_dword(d, PCI_PREF_BASE_UPPER32) << 32;
		limit |= (uint64_t)read_dword(d, PCI_PREF_LIMIT_UPPER32) << 32;
	}
	if (d->failed)
		return;
	d->regs->window = p2p_tristate(window && base < limit);
	d->regs->window_bytes = d->regs->window == P2P_YES ? limit - base + 1 : 0;
}

static enum p2p_type express_type(uint16_t flags)
{
	switch ((flags & PCI_EXP_FLAGS_TYPE) >> 4) {
	case PCI_EXP_TYPE_ROOT_PORT:
		return P2P_TYPE_ROOT;
	case PCI_EXP_TYPE_UPSTREAM:
		return P2P_TYPE_UPSTREAM;
	case PCI_EXP_TYPE_DOWNSTREAM:
		return P2P_TYPE_DOWNSTREAM;
	case PCI_EXP_TYPE_PCI_BRIDGE:
	case PCI_EXP_TYPE_PCIE_BRIDGE:
		return P2P_TYPE_BRIDGE;
	case PCI_EXP_TYPE_RC_END:
	case PCI_EXP_TYPE_RC_EC:
		return P2P_TYPE_INTEGRATED;
	default:
		return P2P_TYPE_ENDPOINT;
	}
}

static void decode_express(struct decoder *d, unsigned at, uint16_t flags)
{
	struct p2p_registers *regs = d->regs;

	regs->type = express_type(flags);
	if (regs->type == P2P_TYPE_INTEGRATED || d->extent == P2P_READ_ACS)
		return;

	uint32_t capable = read_dword(d, at + PCI_EXP_LNKCAP);
	uint16_t status = read_word(d, at + PCI_EXP_LNKSTA);
	if (read_failed(d, at + PCI_EXP_LNKCAP, capable == ALL_ONES) ||
	    read_failed(d, at + PCI_EXP_LNKSTA, status == UINT16_MAX))
		return;
	regs->max_speed = capable & PCI_EXP_LNKCAP_SLS;
	regs->max_width = (capable & PCI_EXP_LNKCAP_MLW) >> 4;
	regs->speed = status & PCI_EXP_LNKSTA_CLS;
	regs->width = (status & PCI_EXP_LNKSTA_NLW) >> 4;
	regs->link_active = status & PCI_EXP_LNKSTA_DLLLA;
	regs->reports_link_active = capable & PCI_EXP_LNKCAP_DLLLARC;
	if ((flags & PCI_EXP_FLAGS_VERS) < 2)
		return;

	uint32_t capable2 = read_dword(d, at + PCI_EXP_DEVCAP2);
	regs->completes_atomics = p2p_tristate((capable2 & PCI_EXP_DEVCAP2_ATOMIC_COMP32) &&
					       (capable2 & PCI_EXP_DEVCAP2_ATOMIC_COMP64));
	regs->tag_completer = capable2 & DEVCAP2_TAG_COMPLETER;
	regs->tag_requester = capable2 & DEVCAP2_TAG_REQUESTER;
	regs->tag_enabled = read_word(d, at + PCI_EXP_DEVCTL2) & DEVCTL2_TAG_ENABLE;
	regs->target_speed = read_word(d, at + PCI_EXP_LNKCTL2) & PCI_EXP_LNKCTL2_TLS;
}

/* Says whether the function is PCI Express. */
static enum p2p_tristate decode_capabilities(struct decoder *d)
{
	bool has_list = read_word(d, PCI_STATUS) & PCI_STATUS_CAP_LIST;
	unsigned at = has_list ? read_word(d, PCI_CAPABILITY_LIST) & 0xfc : 0;

	while (at >= PCI_STD_HEADER_SIZEOF && first_visit(d, at)) {
		uint32_t header = read_dword(d, at);

		if (read_failed(d, at, header == ALL_ONES))
			return P2P_UNKNOWN;
		if ((header & 0xff) == PCI_CAP_ID_EXP) {
			decode_express(d, at, header >> 16);
			return P2P_YES;
		}
		at = header >> 8 & 0xfc;
	}
	return d->failed ? P2P_UNKNOWN : P2P_NO;
}

/* These chipset root ports have 32-bit ACS registers (the kernel's "SPT PCH" quirk). */
unsigned p2p_acs_control_offset(const struct p2p_registers *regs)
{
	struct p2p_id_range wide[] = {
		{ P2P_VENDOR_INTEL, 0xa110, 0xa11f }, { P2P_VENDOR_INTEL, 0xa167, 0xa16a },
		{ P2P_VENDOR_INTEL, 0xa290, 0xa29f }, { P2P_VENDOR_INTEL, 0xa2e7, 0xa2ee },
		{ P2P_VENDOR_INTEL, 0x9d10, 0x9d1b },
	};

	if (regs->type == P2P_TYPE_ROOT &&
	    p2p_ids_have((struct p2p_ids){ wide, ELEMENTS(wide) }, regs->vendor, regs->device))
		return 8;
	return PCI_ACS_CTRL;
}

static void decode_acs(struct decoder *d, unsigned at)
{
	struct p2p_registers *regs = d->regs;
	unsigned control_at = at + p2p_acs_control_offset(regs);
	uint16_t supported = read_word(d, at + PCI_ACS_CAP);
	uint16_t control = read_word(d, control_at);

	if (read_failed(d, at + PCI_ACS_CAP, supported == UINT16_MAX) ||
	    read_failed(d, control_at, control == UINT16_MAX))
		return;
	regs->acs = P2P_YES;
	regs->acs_offset = (uint16_t)at;
	regs->acs_supported = supported & P2P_ACS_BITS;
	regs->acs_control = control;
}

/* PCIe base specification 7.8.6. Each entry holds the index of the BAR that it describes. */
static void decode_rebar(struct decoder *d, unsigned at)
{
	unsigned entries = 1;

	for (unsigned i = 0; i < entries; i++, at += 8) {
		uint32_t sizes = read_dword(d, at + PCI_REBAR_CAP) >> 4;
		uint32_t control = read_dword(d, at + PCI_REBAR_CTRL);
		unsigned index = control & PCI_REBAR_CTRL_BAR_IDX;
		unsigned size = control >> 8 & 0x3f; /* log2 of the size in MiB */

		if (read_failed(d, at + PCI_REBAR_CTRL, control == ALL_ONES))
			return;
		if (i == 0)
			entries = (control & PCI_REBAR_CTRL_NBAR_MASK) >> PCI_REBAR_CTRL_NBAR_SHIFT;
		if (index >= P2P_BARS || !sizes || size >= 44) /* 2^44 MiB overflows 64 bits */
			continue;
		d->regs->bar[index].control_offset = (uint16_t)(at + PCI_REBAR_CTRL);
		d->regs->bar[index].sizes = sizes;
		d->regs->bar[index].bytes = MIB << size;
		d->regs->bar[index].max_bytes = MIB << (31 - __builtin_clz(sizes));
	}
	d->regs->rebar = P2P_YES;
}

static void decode_aer(struct decoder *d, unsigned at)
{
	uint32_t uncorrectable = read_dword(d, at + PCI_ERR_UNCOR_STATUS);
	uint32_t correctable = read_dword(d, at + PCI_ERR_COR_STATUS);

	/* Enumeration itself probes for absent devices, and so latches these two. */
	uncorrectable &= ~(uint32_t)PCI_ERR_UNC_UNSUP;
	correctable &= ~(uint32_t)PCI_ERR_COR_ADV_NFAT;
	if (uncorrectable)
		d->regs->aer_uncorrectable =
			uncorrectable & ~read_dword(d, at + PCI_ERR_UNCOR_MASK);
	if (correctable)
		d->regs->aer_correctable = correctable & ~read_dword(d, at + PCI_ERR_COR_MASK);
}

static void decode_sriov(struct decoder *d, unsigned at)
{
	if (!(read_word(d, at + PCI_SRIOV_CTRL) & PCI_SRIOV_CTRL_VFE))
		return;
	d->regs->vf_count = read_word(d, at + PCI_SRIOV_NUM_VF);
	d->regs->vf_offset = read_word(d, at + PCI_SRIOV_VF_OFFSET);
	d->regs->vf_stride = read_word(d, at + PCI_SRIOV_VF_STRIDE);
}

/*
 * Follows the list of extended capabilities, and returns false if a read failed. Scanning for a
 * header would not do: a PEX88096 has a stale ACS header that is not on the list.
 */
static bool decode_extended(struct decoder *d)
{
	bool all = d->extent == P2P_READ_ALL;
	bool acs_seen = false;
	unsigned at = PCI_CFG_SPACE_SIZE;

	while (at >= PCI_CFG_SPACE_SIZE && first_visit(d, at) && (all || !acs_seen)) {
		uint32_t header = read_dword(d, at);
		uint32_t id = PCI_EXT_CAP_ID(header);

		if (read_failed(d, at, header == ALL_ONES))
			return false;
		if (id == PCI_EXT_CAP_ID_ACS && !acs_seen) /* the kernel takes the first too */
			decode_acs(d, at);
		else if (id == PCI_EXT_CAP_ID_REBAR && all)
			decode_rebar(d, at);
		else if (id == PCI_EXT_CAP_ID_ERR && all)
			decode_aer(d, at);
		else if (id == PCI_EXT_CAP_ID_SRIOV && all)
			decode_sriov(d, at);
		acs_seen |= id == PCI_EXT_CAP_ID_ACS;
		at = PCI_EXT_CAP_NEXT(header);
	}
	return !d->failed;
}

static struct p2p_unreadable_register
find_unreadable_header_register(uint32_t id, uint32_t class_revision, uint16_t header_type)
{
	uint16_t vendor = (uint16_t)id, device = (uint16_t)(id >> 16);

	/* Vendor 0001 is the answer of a device that is still in reset. */
	if (vendor == UINT16_MAX || vendor == 1)
		return (struct p2p_unreadable_register){ PCI_VENDOR_ID, vendor };
	if (device == UINT16_MAX)
		return (struct p2p_unreadable_register){ PCI_DEVICE_ID, device };
	if (class_revision == ALL_ONES)
		return (struct p2p_unreadable_register){ PCI_CLASS_REVISION, UINT16_MAX };
	if ((header_type & 0x7f) == 0x7f)
		return (struct p2p_unreadable_register){ PCI_HEADER_TYPE, header_type };
	return (struct p2p_unreadable_register){};
}

void p2p_registers_decode(struct p2p_registers *regs, enum p2p_extent extent,
			  p2p_config_reader read, void *source)
{
	struct decoder d = { .regs = regs, .extent = extent, .read = read, .source = source };
	uint32_t id = read_dword(&d, PCI_VENDOR_ID);
	uint32_t class_revision = read_dword(&d, PCI_CLASS_REVISION);
	uint16_t header_type = read_word(&d, PCI_HEADER_TYPE);
	uint16_t layout = header_type & 0x7f;

	if (d.failed)
		return;
	regs->unreadable = find_unreadable_header_register(id, class_revision, header_type);
	regs->gone = regs->unreadable.value != 0;
	if (regs->gone)
		return;
	regs->vendor = (uint16_t)id;
	regs->device = (uint16_t)(id >> 16);
	regs->class_code = class_revision >> 8;
	if (layout == PCI_HEADER_TYPE_NORMAL)
		decode_bars(&d);
	if (layout == PCI_HEADER_TYPE_BRIDGE)
		decode_buses(&d);
	if (layout == PCI_HEADER_TYPE_BRIDGE && extent == P2P_READ_ALL)
		decode_window(&d);

	enum p2p_tristate express = P2P_NO;
	if (layout <= PCI_HEADER_TYPE_BRIDGE)
		express = decode_capabilities(&d);
	if (express == P2P_NO)
		regs->type = P2P_TYPE_CONVENTIONAL;
	if (express == P2P_UNKNOWN)
		return;
	if (express == P2P_YES && !decode_extended(&d))
		return;

	/* Every capability has been seen, so one that was not found is absent. */
	if (regs->acs != P2P_YES)
		regs->acs = P2P_NO;
	if (regs->rebar != P2P_YES && extent == P2P_READ_ALL)
		regs->rebar = P2P_NO;
}
