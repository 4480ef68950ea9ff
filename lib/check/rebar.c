/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/nvidia.h"
#include "check/prepare.h"
#include "check/remedy.h"
#include "model/kernel.h"
#include "model/tree.h"

/* What keeps the card itself, or its driver, from a larger BAR; or NULL. */
static const char *describe_limit_of_card(const struct p2p_inspection *in,
					  const struct p2p_peer *peer, uint64_t wanted)
{
	const struct p2p_aperture *bar = &peer->aperture;
	bool assigned = bar->assigned == P2P_YES;

	if (assigned && p2p_function_in(peer->dev->fn, in->hardware->fixed_bars) &&
	    bar->max_bytes < wanted)
		return "That size is normal for this card: its generation has no Resizable BAR. Register less GPU memory with a NIC at a time, or use a card with a larger BAR.";
	if (bar->max_bytes && bar->max_bytes < wanted)
		return TEXT(
			in,
			"The card's firmware is at fault: it offers %s at most. Ask its maker for a VBIOS with Resizable BAR; some professional cards need their display mode changed instead.",
			p2p_size_label(bar->max_bytes).text);
	if (peer->dev->fn->regs.rebar != P2P_NO || !assigned)
		return NULL;
	if (in->host->virtual_machine)
		return "The hypervisor hides the Resizable BAR capability. Resize the BAR on the host, before the guest starts.";
	return "The card's firmware is at fault: it has no Resizable BAR capability. Ask its maker for a VBIOS that has.";
}

/* Names only the settings that are not known to be right. Resizable BAR never shows from Linux. */
static const char *bios_advice(const struct p2p_inspection *in)
{
	return TEXT(in, "Turn %sResizable BAR on%s in the BIOS.",
		    in->host->above_4g == P2P_YES ? "" : "Above 4G Decoding and ",
		    in->host->efi == P2P_YES || in->host->arm ? "" : " and CSM off");
}

/* The fault needs two cards in one window, and the kernel to have sized that window. */
static bool is_kernels_fault(const struct p2p_inspection *in, const struct p2p_peer *peer)
{
	return peer->aperture.assigned == P2P_NO && in->host->above_4g != P2P_NO &&
	       p2p_kernel_undersizes_windows(in->host->kernel) &&
	       p2p_device_count_gpus(in->snap, p2p_device_top(peer->dev)) > 1;
}

/* For a card that could have the size. Finds the layer at fault, and says what to do there. */
static struct p2p_remedy remedy_for_room(const struct p2p_inspection *in,
					 const struct p2p_peer *peer)
{
	const struct p2p_host *host = in->host;
	const struct p2p_device *dev = peer->dev;
	bool assigned = peer->aperture.assigned == P2P_YES;
	struct p2p_remedy remedy = { .needs_reboot = true, .offers_prepare = true };

	if (is_kernels_fault(in, peer)) {
		remedy.text =
			"The kernel is likely at fault: from Linux 6.18.14, 6.19.4 and 7.0 on, it makes a window too small for two cards. Boot an earlier kernel, or one that has the fix. If pci=realloc is set, try without it.";
		return remedy;
	}

	bool by_bios = host->above_4g == P2P_NO ||
		       (host->efi == P2P_NO && !host->virtual_machine && !host->arm);
	if (!by_bios && assigned && dev->fn->vendor == P2P_VENDOR_NVIDIA &&
	    host->nvidia_rebar != P2P_YES) {
		remedy.text = TEXT(
			in,
			"Neither the BIOS nor the driver resized it. %s Or load the driver with NVreg_EnableResizableBar=1.",
			bios_advice(in));
		return remedy;
	}

	const char *cause = "The bridge windows above the card have no room for it.";
	if (by_bios)
		cause = host->above_4g == P2P_NO
				? "The BIOS is at fault: it gives PCI no addresses above 4 GiB."
				: "The BIOS is at fault: it booted through CSM, not EFI.";
	else if (assigned && !dev->fn->driver && p2p_source_provides(in, P2P_PROVIDES_DRIVERS))
		cause = "No driver is bound to resize it, and the bridge windows above the card may have no room.";
	if (p2p_cmdline_has(in->arena, in->cmdline, "pci=realloc") == P2P_YES) {
		remedy.text = TEXT(in, "%s pci=realloc is already set. %s", cause, bios_advice(in));
		return remedy;
	}
	remedy = p2p_remedy_parameters(in, "pci=realloc");
	remedy.text = TEXT(in, "%s %s %s", cause, remedy.text, bios_advice(in));
	remedy.in_firmware =
		by_bios ? TEXT(in, "%s %s", cause, bios_advice(in))
			: TEXT(in, "The BAR may stay small all the same. %s", bios_advice(in));
	remedy.firmware_first = by_bios;
	remedy.offers_prepare = p2p_loader_is_out_of_reach(in->host->loader);
	return remedy;
}

static struct p2p_remedy remedy_for_size(const struct p2p_inspection *in,
					 const struct p2p_peer *peer, uint64_t wanted)
{
	const char *limit = describe_limit_of_card(in, peer, wanted);

	if (limit)
		return (struct p2p_remedy){ .text = limit, .needs_reboot = true };

	struct p2p_remedy remedy = remedy_for_room(in, peer);
	if (peer->dev->class != P2P_CLASS_GPU || !peer->aperture.max_bytes) {
		remedy.offers_prepare = false;
		return remedy;
	}
	if (in->host->above_4g == P2P_NO)
		remedy.offers_prepare = false;
	return p2p_remedy_with_prepare(in, P2P_PREPARE_BARS, peer->dev, remedy);
}

static const char *describe_window(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	const struct p2p_device *bridge = dev->card->parent;

	if (!bridge)
		return "the host bridge window has no room";
	if (bridge->fn->regs.window == P2P_YES)
		return TEXT(in, "the bridge window of %s is %s", bridge->label,
			    p2p_size_label(bridge->fn->regs.window_bytes).text);
	return TEXT(in, "the bridge window of %s %s", bridge->label,
		    bridge->fn->regs.window == P2P_NO ? "is closed" : "has no room");
}

/* amdgpu and xe let peers in only if the aperture covers all of VRAM. */
static bool needs_whole_vram(const struct p2p_device *dev)
{
	return p2p_device_is_gpu_of(dev, P2P_VENDOR_AMD) ||
	       p2p_device_is_gpu_of(dev, P2P_VENDOR_INTEL);
}

static bool has_rdma_nic(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	EACH(pair, in->pairs)
		if (pair->gpu == gpu && p2p_pair_matters(pair))
			return true;
	return false;
}

/* Drivers report a little less than the size on the box. */
static struct p2p_label vram_label(uint64_t bytes)
{
	return p2p_size_label(bytes >= GIB ? (bytes + GIB - 1) / GIB * GIB : bytes);
}

/* What a BAR should be, and why. */
struct shortfall {
	uint64_t wanted; /* 0 if it is large enough */
	const char *why;
};

static bool has_kfd_link_over_pcie(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	EACH(pair, in->pairs)
		if ((pair->a == gpu || pair->b == gpu) && pair->transport == P2P_TRANSPORT_PCIE &&
		    p2p_kfd_has_linked(pair))
			return true;
	return false;
}

static struct shortfall judge_for_whole_vram(const struct p2p_inspection *in,
					     const struct p2p_aperture *bar,
					     struct p2p_finding *finding)
{
	uint64_t whole = bar->vram ?: bar->max_bytes;

	if (bar->bytes >= whole)
		return (struct shortfall){};
	/* The driver's answer outranks a size that only our table of models gives. */
	if (!finding->dev->fn->vram && bar->max_bytes < whole &&
	    has_kfd_link_over_pcie(in, finding->dev))
		return (struct shortfall){};
	finding->severity = P2P_FAIL;
	finding->effect = P2P_VERDICT_REFUSED;
	finding->reason = "The driver offers no P2P while a BAR is smaller than its card's memory";
	if (bar->vram)
		return (struct shortfall){ whole, TEXT(in, "peers need it to cover all %s of VRAM",
						       vram_label(whole).text) };
	return (struct shortfall){ whole,
				   TEXT(in, "peers need it to cover VRAM, and the card offers %s",
					p2p_size_label(whole).text) };
}

static struct shortfall judge_for_nvidia(const struct p2p_inspection *in,
					 const struct p2p_peer *peer, struct p2p_finding *finding)
{
	const struct p2p_aperture *bar = &peer->aperture;
	uint64_t whole = bar->vram ?: bar->max_bytes;

	if ((bar->bytes < whole || bar->bytes <= 256 * MIB) &&
	    p2p_gpu_has_patched_driver(in, peer->dev)) {
		finding->severity = P2P_FAIL;
		finding->scope = P2P_SCOPE_PCIE_GPUS;
		finding->effect = P2P_VERDICT_UNSAFE;
		finding->escapes_test = true; /* its buffers may fit in the BAR */
		finding->reason =
			"A patched driver grants P2P, but BAR 1 does not cover VRAM, with which it is reported to fail";
		return (struct shortfall){ MAX(whole, 512 * MIB),
					   "a patched driver needs it to cover all of VRAM" };
	}
	if (bar->bytes > 256 * MIB && bar->bytes < bar->vram)
		return (struct shortfall){
			whole,
			TEXT(in,
			     "it does not cover all %s of VRAM, as BAR1 P2P and patched drivers need",
			     vram_label(whole).text)
		};
	if (bar->bytes > 256 * MIB)
		return (struct shortfall){};
	if (!has_rdma_nic(in, peer->dev))
		return (struct shortfall){
			MAX(whole, 512 * MIB),
			"NVIDIA's stock driver needs no large one, but BAR1 P2P and GPUDirect RDMA do"
		};
	finding->severity = P2P_WARN;
	finding->scope = P2P_SCOPE_RDMA;
	finding->effect = P2P_VERDICT_DEGRADED;
	finding->reason = "All GPU memory that is registered with the NIC must fit in a small BAR";
	return (struct shortfall){
		MAX(whole, 512 * MIB),
		"all memory that is registered with an RDMA NIC must fit in it"
	};
}

static void check_size(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_peer *peer, uint64_t demanded)
{
	const struct p2p_aperture *bar = &peer->aperture;
	struct p2p_finding finding = FINDING_OF(KIND(REBAR_SMALL), .dev = peer->dev,
						.severity = P2P_INFO, .effect = P2P_VERDICT_GOOD);
	struct shortfall shortfall = {};

	if (needs_whole_vram(peer->dev))
		shortfall = judge_for_whole_vram(in, bar, &finding);
	else if (p2p_device_is_gpu_of(peer->dev, P2P_VENDOR_NVIDIA))
		shortfall = judge_for_nvidia(in, peer, &finding);

	if (bar->bytes < demanded) {
		finding.severity = P2P_FAIL;
		finding.always_counts = true;
		shortfall = (struct shortfall){ demanded, TEXT(in, "the policy wants %s",
							       p2p_size_label(demanded).text) };
	} else if (!shortfall.wanted || (peer->rule->bar != P2P_BAR_AUTO && !finding.effect)) {
		return;
	} else if (peer->rule->bar != P2P_BAR_AUTO) {
		finding.accepted = true;
	}
	finding.summary = TEXT(in, "BAR %u is %s; %s", bar->index, p2p_size_label(bar->bytes).text,
			       shortfall.why);
	finding.remedy = remedy_for_size(in, peer, shortfall.wanted);
	p2p_findings_add(out, finding);
}

static void check_vram_known(const struct p2p_inspection *in, struct p2p_findings *out,
			     const struct p2p_peer *peer)
{
	const struct p2p_aperture *bar = &peer->aperture;
	struct p2p_remedy remedy = p2p_remedy_unread(in, peer->dev);

	if (!needs_whole_vram(peer->dev) || bar->vram || bar->bytes < bar->max_bytes)
		return;

	/* A maker means a card's largest BAR to cover VRAM, but for the listed models. */
	bool is_largest = bar->max_bytes || bar->bytes > 256 * MIB;
	if (is_largest && bar->bytes >= p2p_hardware_vram_at_most(in->hardware, peer->dev->fn))
		return;
	if (bar->max_bytes || peer->dev->fn->regs.rebar == P2P_NO)
		remedy = (struct p2p_remedy){
			.text = "The card cannot enlarge it. If it has more memory than that, peers cannot reach all of it."
		};
	FINDING(out, KIND(REBAR_UNREADABLE), .dev = peer->dev,
		.reason = "Whether a BAR covers its card's memory is unknown",
		.summary = TEXT(
			in, "BAR %u is %s, and the size of VRAM, which it must cover, is unknown",
			bar->index, p2p_size_label(bar->bytes).text),
		.remedy = remedy);
}

/* Returns whether the size was in the source. */
static bool check_peer(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_peer *peer)
{
	const struct p2p_aperture *bar = &peer->aperture;
	const struct p2p_device *dev = peer->dev;
	uint64_t demanded = peer->demanded_bar;

	if (dev->fn->regs.gone || (!demanded && dev->class != P2P_CLASS_GPU))
		return true;
	if (bar->bytes)
		check_size(in, out, peer, demanded);
	if (!demanded && peer->rule->bar == P2P_BAR_ANY)
		return true;
	if (bar->assigned == P2P_NO) {
		FINDING(out, KIND(REBAR_UNASSIGNED), .dev = dev,
			.reason = "A BAR of one of them got no address", .always_counts = demanded,
			.summary = TEXT(in, "BAR %u got no address: %s", bar->index,
					describe_window(in, dev)),
			.remedy = remedy_for_size(in, peer, 0));
		return true;
	}
	if (bar->zeroed)
		FINDING(out, KIND(REBAR_ZEROED), .dev = dev,
			.reason = "One of them was reset behind the kernel's back",
			.summary = TEXT(
				in,
				"The kernel gave BAR %u an address, but the register reads zero: the card was reset behind its back",
				bar->index),
			.remedy.text =
				"Check the card's power and riser, look for 'fallen off the bus' in the kernel log, and reboot.",
			.remedy.needs_reboot = true);
	if (bar->bytes && peer->rule->bar == P2P_BAR_AUTO && bar->bytes >= demanded)
		check_vram_known(in, out, peer);
	if (bar->bytes)
		return true;

	bool is_never_shown =
		in->snap->facts->lacks_lspci ||
		(!p2p_source_provides(in, P2P_PROVIDES_BAR_SIZES) && dev->fn->regs.rebar == P2P_NO);
	if (is_never_shown && !demanded)
		return false;
	FINDING(out, KIND(REBAR_UNREADABLE), .dev = dev,
		.effect = needs_whole_vram(dev) ? P2P_VERDICT_UNKNOWN : P2P_VERDICT_GOOD,
		.always_counts = demanded, .reason = "The size of a BAR could not be read",
		.summary = TEXT(in, "The size of BAR %u could not be read", bar->index),
		.remedy = p2p_remedy_unread(in, dev));
	return true;
}

void p2p_check_rebar(const struct p2p_inspection *in, struct p2p_findings *out)
{
	bool all_known = true;

	EACH(peer, in->peers.active)
		all_known &= check_peer(in, out, peer);
	if (!all_known)
		p2p_note_not_in_file(in, out, KIND(REBAR_NOT_IN_FILE),
				     "the size of a BAR that cannot be resized");
}
