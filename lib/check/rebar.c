/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "boot/cmdline.h"
#include "check/check.h"

#define BIOS_ADVICE "In the BIOS, turn Above 4G Decoding and Resizable BAR on, and CSM off."

/* The largest size that any matching rule asks for. */
static uint64_t policy_size(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	uint64_t bytes = 0;

	EACH(rule, in->given.policy->peers)
		if (rule->bar == P2P_BAR_SIZE && p2p_match_holds(&rule->rule.match, dev, 0))
			bytes = MAX(bytes, rule->bar_bytes);
	return bytes;
}

static bool boots_with_realloc(struct p2p_inspection *in)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};

	return p2p_cmdline_has(&arena, p2p_cmdline_parse(&arena, in->given.snap->host.cmdline),
			       "pci=realloc") == P2P_YES;
}

/* Names the layer at fault, from the card outward, and says what to do there. */
static void blame(struct p2p_inspection *in, const struct p2p_peer *peer, uint64_t wanted,
		  struct p2p_finding *finding)
{
	const struct p2p_host *host = &in->given.snap->host;
	const struct p2p_device *dev = peer->dev;
	bool assigned = peer->aperture.assigned == P2P_YES;

	if (peer->aperture.max_bytes && peer->aperture.max_bytes < wanted) {
		finding->remedy = TEXT(
			in,
			"The card's firmware is at fault: it offers %s at most. Ask its maker for a VBIOS with Resizable BAR; some professional cards need their display mode changed instead.",
			p2p_size_label(peer->aperture.max_bytes).text);
		return;
	}
	if (dev->regs.rebar == P2P_NO && assigned) {
		finding->remedy =
			host->virtual_machine
				? "The hypervisor hides the Resizable BAR capability. Resize the BAR on the host, before the guest starts."
				: "The card's firmware is at fault: it has no Resizable BAR capability. Ask its maker for a VBIOS that has.";
		return;
	}

	bool by_bios = host->above_4g == P2P_NO ||
		       (host->efi == P2P_NO && !host->virtual_machine && !host->arm);
	if (!by_bios && assigned && dev->vendor == P2P_VENDOR_NVIDIA &&
	    host->nvidia_rebar != P2P_YES) {
		finding->remedy = "Neither the BIOS nor the driver resized it. " BIOS_ADVICE
				  " Or load the driver with NVreg_EnableResizableBar=1.";
		return;
	}

	const char *cause = "The bridge windows above the card have no room for it.";
	if (by_bios)
		cause = host->above_4g == P2P_NO
				? "The BIOS is at fault: it gives PCI no addresses above 4 GiB."
				: "The BIOS is at fault: it booted through CSM, not EFI.";
	else if (assigned && !dev->driver && in->given.snap->source != P2P_SOURCE_LSPCI)
		cause = "No driver is bound to resize it, and the bridge windows above the card may have no room.";
	finding->word = boots_with_realloc(in) ? NULL : "pci=realloc";
	finding->remedy = TEXT(in, "%s %s " BIOS_ADVICE, cause,
			       finding->word ? p2p_remedy_boot(in, finding->word)
					     : "pci=realloc is already set.");
}

static const char *describe_window(struct p2p_inspection *in, const struct p2p_device *dev)
{
	const struct p2p_device *bridge = dev->card->parent;

	if (!bridge)
		return "the host bridge window has no room";
	if (bridge->regs.window == P2P_YES)
		return TEXT(in, "the bridge window of %s is %s", bridge->label,
			    p2p_size_label(bridge->regs.window_bytes).text);
	return TEXT(in, "the bridge window of %s %s", bridge->label,
		    bridge->regs.window == P2P_NO ? "is closed" : "has no room");
}

static void check_size(struct p2p_inspection *in, const struct p2p_peer *peer, uint64_t demanded)
{
	const struct p2p_aperture *bar = &peer->aperture;
	const struct p2p_device *dev = peer->dev;
	bool needs_all = dev->vendor == P2P_VENDOR_AMD || dev->vendor == P2P_VENDOR_INTEL;
	bool automatic = peer->rule->bar == P2P_BAR_AUTO && dev->class == P2P_CLASS_GPU;
	uint64_t whole = bar->vram ?: bar->max_bytes, wanted = demanded;
	struct p2p_finding finding = { .code = "rebar.small", .severity = P2P_FAIL, .dev = dev };
	const char *why;

	if (bar->bytes < demanded) {
		finding.demanded = true;
		why = TEXT(in, "the policy wants %s", p2p_size_label(demanded).text);
	} else if (automatic && needs_all && bar->bytes < whole) {
		wanted = whole;
		why = TEXT(in,
			   bar->vram ? "peers need it to cover all %s of VRAM"
				     : "peers need it to cover VRAM, and the card offers %s",
			   p2p_size_label(bar->vram >= GIB ? (whole + GIB - 1) / GIB * GIB : whole)
				   .text);
	} else if (automatic && bar->bytes <= 256 * MIB && dev->vendor == P2P_VENDOR_NVIDIA) {
		finding.severity = P2P_INFO;
		wanted = MAX(whole, 512 * MIB);
		why = "NVIDIA's stock driver needs no large one, but BAR1 P2P and GPUDirect RDMA do";
	} else if (automatic && needs_all && !whole && bar->bytes <= 256 * MIB) {
		FINDING(in, .code = "rebar.unreadable", .severity = P2P_UNSURE, .dev = dev,
			.summary = TEXT(
				in,
				"BAR %u is %s, and the size of VRAM, which it must cover, is unknown",
				bar->index, p2p_size_label(bar->bytes).text),
			.remedy =
				dev->regs.rebar == P2P_NO
					? "The card cannot resize it. If it has more memory than that, peers cannot reach all of it."
					: p2p_remedy_unread(in, dev));
		return;
	} else {
		return;
	}
	finding.summary =
		TEXT(in, "BAR %u is %s; %s", bar->index, p2p_size_label(bar->bytes).text, why);
	blame(in, peer, wanted, &finding);
	P2P_APPEND(in->arena, in->findings, finding);
}

/* Returns whether the size was in the source. */
static bool check_peer(struct p2p_inspection *in, const struct p2p_peer *peer)
{
	const struct p2p_aperture *bar = &peer->aperture;
	const struct p2p_device *dev = peer->dev;
	uint64_t demanded = policy_size(in, dev);

	if (dev->regs.gone ||
	    (!demanded && (peer->rule->bar == P2P_BAR_ANY || dev->class != P2P_CLASS_GPU)))
		return true;
	if (bar->assigned == P2P_NO) {
		struct p2p_finding finding = {
			.code = "rebar.unassigned",
			.severity = P2P_FAIL,
			.dev = dev,
			.demanded = demanded,
			.summary = TEXT(in, "BAR %u got no address: %s", bar->index,
					describe_window(in, dev)),
		};

		blame(in, peer, 0, &finding);
		P2P_APPEND(in->arena, in->findings, finding);
		return true;
	}
	if (bar->zeroed)
		FINDING(in, .code = "rebar.zeroed", .severity = P2P_WARN, .dev = dev,
			.summary = TEXT(
				in,
				"The kernel gave BAR %u an address, but the register reads zero: the card was reset behind its back",
				bar->index),
			.remedy =
				"Check the card's power and riser, look for 'fallen off the bus' in the kernel log, and reboot.");
	if (bar->bytes)
		check_size(in, peer, demanded);
	else if (in->given.snap->source == P2P_SOURCE_LSPCI && dev->regs.rebar == P2P_NO &&
		 !demanded)
		return false;
	else
		FINDING(in, .code = "rebar.unreadable", .severity = P2P_UNSURE, .dev = dev,
			.demanded = demanded,
			.summary = TEXT(in, "The size of BAR %u could not be read", bar->index),
			.remedy = p2p_remedy_unread(in, dev));
	return true;
}

void p2p_check_rebar(struct p2p_inspection *in)
{
	bool all_known = true;

	EACH(peer, in->active)
		all_known &= check_peer(in, peer);
	if (!all_known)
		p2p_note_not_in_file(in, "rebar.not-in-file",
				     "the size of a BAR that cannot be resized");
}
