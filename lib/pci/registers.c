/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <linux/pci_regs.h>

#include "pci/address.h"
#include "pci/registers.h"

/* Newer than some kernel headers that we build with. PCIe base specification 7.5.3.15-16. */
#define DEVCAP2_TAG_COMPLETER (1U << 16)
#define DEVCAP2_TAG_REQUESTER (1U << 17)
#define DEVCTL2_TAG_ENABLE (1U << 12)

#define ALL_ONES UINT32_MAX
#define CONFIG_DWORDS (PCI_CFG_SPACE_EXP_SIZE / 4)

const char *const p2p_fact_names[] = { "unknown", "no", "yes", NULL };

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
	bool cut; /* a read failed */
	bool visited[CONFIG_DWORDS];
	unsigned last; /* the dword just read, plus one: its other half is often wanted next */
	uint32_t last_value;
};

static uint32_t dword(struct decoder *d, unsigned offset)
{
	uint32_t value = 0;

	if (offset / 4 + 1 == d->last)
		return d->last_value;
	if (offset / 4 >= CONFIG_DWORDS || !d->read(d->source, offset & ~3U, &value)) {
		d->cut = true;
		return 0;
	}
	d->last = offset / 4 + 1;
	return d->last_value = value;
}

/* No capability register reads all ones, so the device has stopped answering. */
static bool falters(struct decoder *d, unsigned offset, bool all_ones)
{
	if (all_ones)
		d->regs->silence = (struct p2p_silence){ (uint16_t)offset, UINT16_MAX };
	d->cut |= all_ones;
	return d->cut;
}

static uint16_t word(struct decoder *d, unsigned offset)
{
	return (uint16_t)(dword(d, offset) >> 8 * (offset & 2));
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
		raw[i] = dword(d, PCI_BASE_ADDRESS_0 + 4 * i);
	if (d->cut)
		return;
	d->regs->bars_read = true;
	for (unsigned i = 0; i < P2P_BARS; i++) {
		struct p2p_bar_register *bar = &d->regs->bar[i];

		if (raw[i] & PCI_BASE_ADDRESS_SPACE_IO)
			continue;
		bar->address = raw[i] & PCI_BASE_ADDRESS_MEM_MASK;
		bar->wide =
			(raw[i] & PCI_BASE_ADDRESS_MEM_TYPE_MASK) == PCI_BASE_ADDRESS_MEM_TYPE_64;
		if (bar->wide)
			bar->address |= (uint64_t)raw[++i] << 32;
	}
}

static void decode_buses(struct decoder *d)
{
	uint32_t buses = dword(d, PCI_PRIMARY_BUS);

	if (d->cut)
		return;
	d->regs->secondary = (uint8_t)(buses >> 8);
	d->regs->subordinate = (uint8_t)(buses >> 16);
}

static void decode_window(struct decoder *d)
{
	uint32_t window = dword(d, PCI_PREF_MEMORY_BASE);
	uint64_t base = (window & 0xfff0) << 16, limit = window | 0xfffff;

	if ((window & PCI_PREF_RANGE_TYPE_MASK) == PCI_PREF_RANGE_TYPE_64) {
		base |= (uint64_t)dword(d, PCI_PREF_BASE_UPPER32) << 32;
		limit |= (uint64_t)dword(d, PCI_PREF_LIMIT_UPPER32) << 32;
	}
	if (d->cut)
		return;
	d->regs->window = p2p_fact(window && base < limit);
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

	uint32_t capable = dword(d, at + PCI_EXP_LNKCAP);
	uint16_t status = word(d, at + PCI_EXP_LNKSTA);
	if (falters(d, at + PCI_EXP_LNKCAP, capable == ALL_ONES) ||
	    falters(d, at + PCI_EXP_LNKSTA, status == UINT16_MAX))
		return;
	regs->max_speed = capable & PCI_EXP_LNKCAP_SLS;
	regs->max_width = (capable & PCI_EXP_LNKCAP_MLW) >> 4;
	regs->speed = status & PCI_EXP_LNKSTA_CLS;
	regs->width = (status & PCI_EXP_LNKSTA_NLW) >> 4;
	regs->link_active = status & PCI_EXP_LNKSTA_DLLLA;
	if ((flags & PCI_EXP_FLAGS_VERS) < 2)
		return;

	uint32_t capable2 = dword(d, at + PCI_EXP_DEVCAP2);
	regs->tag_completer = capable2 & DEVCAP2_TAG_COMPLETER;
	regs->tag_requester = capable2 & DEVCAP2_TAG_REQUESTER;
	regs->tag_enabled = word(d, at + PCI_EXP_DEVCTL2) & DEVCTL2_TAG_ENABLE;
	regs->target_speed = word(d, at + PCI_EXP_LNKCTL2) & PCI_EXP_LNKCTL2_TLS;
}

/* Says whether the function is PCI Express. */
static enum p2p_fact decode_capabilities(struct decoder *d)
{
	bool has_list = word(d, PCI_STATUS) & PCI_STATUS_CAP_LIST;
	unsigned at = has_list ? word(d, PCI_CAPABILITY_LIST) & 0xfc : 0;

	while (at >= PCI_STD_HEADER_SIZEOF && first_visit(d, at)) {
		uint32_t header = dword(d, at);

		if (falters(d, at, header == ALL_ONES))
			return P2P_UNKNOWN;
		if ((header & 0xff) == PCI_CAP_ID_EXP) {
			decode_express(d, at, header >> 16);
			return P2P_YES;
		}
		at = header >> 8 & 0xfc;
	}
	return d->cut ? P2P_UNKNOWN : P2P_NO;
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
	uint16_t supported = word(d, at + PCI_ACS_CAP), control = word(d, control_at);

	if (falters(d, at + PCI_ACS_CAP, supported == UINT16_MAX) ||
	    falters(d, control_at, control == UINT16_MAX))
		return;
	regs->acs = P2P_YES;
	regs->acs_offset = (uint16_t)at;
	regs->acs_supported = supported & P2P_ACS_BITS;
	regs->acs_control = control;
}

/* PCIe base specification 7.8.6. An entry names its BAR: it is not the entry's number. */
static void decode_rebar(struct decoder *d, unsigned at)
{
	unsigned entries = 1;

	for (unsigned i = 0; i < entries; i++, at += 8) {
		uint32_t sizes = dword(d, at + PCI_REBAR_CAP) >> 4;
		uint32_t control = dword(d, at + PCI_REBAR_CTRL);
		unsigned index = control & PCI_REBAR_CTRL_BAR_IDX, size = control >> 8 & 0x3f;

		if (falters(d, at + PCI_REBAR_CTRL, control == ALL_ONES))
			return;
		if (i == 0)
			entries = (control & PCI_REBAR_CTRL_NBAR_MASK) >> PCI_REBAR_CTRL_NBAR_SHIFT;
		if (index >= P2P_BARS || !sizes || size >= 44)
			continue;
		d->regs->bar[index].bytes = MIB << size;
		d->regs->bar[index].max_bytes = MIB << (31 - __builtin_clz(sizes));
	}
	d->regs->rebar = P2P_YES;
}

static void decode_aer(struct decoder *d, unsigned at)
{
	uint32_t uncorrectable = dword(d, at + PCI_ERR_UNCOR_STATUS);
	uint32_t correctable = dword(d, at + PCI_ERR_COR_STATUS);

	/* Enumeration itself probes for absent devices, and so latches these two. */
	uncorrectable &= ~(uint32_t)PCI_ERR_UNC_UNSUP;
	correctable &= ~(uint32_t)PCI_ERR_COR_ADV_NFAT;
	if (uncorrectable)
		d->regs->aer_uncorrectable = uncorrectable & ~dword(d, at + PCI_ERR_UNCOR_MASK);
	if (correctable)
		d->regs->aer_correctable = correctable & ~dword(d, at + PCI_ERR_COR_MASK);
}

static void decode_sriov(struct decoder *d, unsigned at)
{
	if (!(word(d, at + PCI_SRIOV_CTRL) & PCI_SRIOV_CTRL_VFE))
		return;
	d->regs->vf_count = word(d, at + PCI_SRIOV_NUM_VF);
	d->regs->vf_offset = word(d, at + PCI_SRIOV_VF_OFFSET);
	d->regs->vf_stride = word(d, at + PCI_SRIOV_VF_STRIDE);
}

/* Only what the chain reaches counts: a PEX88096 keeps a stale ACS header outside it. */
static bool decode_extended(struct decoder *d)
{
	bool all = d->extent == P2P_READ_ALL, acs_seen = false;

	for (unsigned at = PCI_CFG_SPACE_SIZE;
	     at >= PCI_CFG_SPACE_SIZE && first_visit(d, at) && (all || !acs_seen);) {
		uint32_t header = dword(d, at), id = PCI_EXT_CAP_ID(header);

		if (falters(d, at, header == ALL_ONES))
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
	return !d->cut;
}

static struct p2p_silence header_silence(uint32_t id, uint32_t class_revision, uint16_t header_type)
{
	uint16_t vendor = (uint16_t)id, device = (uint16_t)(id >> 16);

	/* Vendor 0001 is the answer of a device that is still in reset. */
	if (vendor == UINT16_MAX || vendor == 1)
		return (struct p2p_silence){ PCI_VENDOR_ID, vendor };
	if (device == UINT16_MAX)
		return (struct p2p_silence){ PCI_DEVICE_ID, device };
	if (class_revision == ALL_ONES)
		return (struct p2p_silence){ PCI_CLASS_REVISION, UINT16_MAX };
	if ((header_type & 0x7f) == 0x7f)
		return (struct p2p_silence){ PCI_HEADER_TYPE, header_type };
	return (struct p2p_silence){};
}

void p2p_registers_decode(struct p2p_registers *regs, enum p2p_extent extent,
			  p2p_config_reader read, void *source)
{
	struct decoder d = { .regs = regs, .extent = extent, .read = read, .source = source };
	uint32_t id = dword(&d, PCI_VENDOR_ID), class_revision = dword(&d, PCI_CLASS_REVISION);
	uint16_t header_type = word(&d, PCI_HEADER_TYPE), layout = header_type & 0x7f;

	if (d.cut)
		return;
	regs->silence = header_silence(id, class_revision, header_type);
	regs->gone = regs->silence.value;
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

	enum p2p_fact express = layout <= PCI_HEADER_TYPE_BRIDGE ? decode_capabilities(&d) : P2P_NO;
	if (express == P2P_NO)
		regs->type = P2P_TYPE_CONVENTIONAL;
	if (express == P2P_UNKNOWN || (express == P2P_YES && !decode_extended(&d)))
		return;
	if (regs->acs != P2P_YES)
		regs->acs = P2P_NO;
	if (regs->rebar != P2P_YES && extent == P2P_READ_ALL)
		regs->rebar = P2P_NO;
}
