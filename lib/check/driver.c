/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Whether each GPU has a driver for compute, and whether amdgpu will offer P2P. */

#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/refusal.h"
#include "check/remedy.h"

static bool amdgpu_lacks_p2p(const struct p2p_host *host)
{
	return host->amdgpu_p2p_built == P2P_NO || host->amdgpu_p2p_enabled == P2P_NO;
}

static void check_amdgpu_options(const struct p2p_inspection *in, struct p2p_findings *out,
				 const struct p2p_device *dev)
{
	if (in->host->amdgpu_p2p_built == P2P_NO)
		FINDING(out, KIND(DRIVER_AMDGPU_P2P_BUILT_OUT), .dev = dev,
			.summary =
				"This amdgpu was built without P2P: it has no pcie_p2p parameter",
			.remedy.text =
				"Use a kernel, or AMD's DKMS driver, built with CONFIG_HSA_AMD_P2P, which needs CONFIG_PCI_P2PDMA and CONFIG_DMABUF_MOVE_NOTIFY.",
			.remedy.needs_reboot = true);
	else if (in->host->amdgpu_p2p_enabled == P2P_NO)
		FINDING(out, KIND(DRIVER_AMDGPU_P2P_OFF), .dev = dev,
			.summary = "amdgpu was loaded with pcie_p2p off; it should be on",
			.remedy.kind = P2P_REMEDY_PARAMETERS,
			.remedy.text =
				"Remove amdgpu.pcie_p2p=0 from the kernel command line or from /etc/modprobe.d, and reboot.",
			.remedy.parameters = "amdgpu.pcie_p2p=1", .remedy.needs_reboot = true);
}

/* Whether the card is likely there only to drive a monitor, and so needs no compute driver. */
static bool is_display_card(const struct p2p_inspection *in, const struct p2p_peer *card)
{
	const struct p2p_function *fn = card->dev->fn;
	bool has_small_bar = MAX(card->aperture.bytes, card->aperture.max_bytes) <= 256 * MIB;
	size_t others = 0;

	if (fn->class_code >> 8 != 0x0300 || card->rule->counted)
		return false;
	EACH(peer, in->peers.active) {
		const struct p2p_function *other = peer->dev->fn;

		if (peer == card || peer->dev->class != P2P_CLASS_GPU)
			continue;
		if (other->vendor == fn->vendor && other->device == fn->device)
			return false;
		others += other->driver != NULL;
	}
	return others >= (has_small_bar ? 1 : 2);
}

static bool lacks_atomics(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	const struct p2p_device *top = p2p_device_top(gpu);

	if (!p2p_function_in(gpu->fn, in->hardware->need_atomics))
		return false;
	if (gpu->fn->kfd_no_atomics || p2p_facts_logged(in->snap->facts, gpu->address).no_atomics)
		return true;
	/* On bare metal the register proves little: some root ports complete atomics unannounced.
	 */
	return in->host->virtual_machine && top->type == P2P_TYPE_ROOT &&
	       top->fn->regs.completes_atomics == P2P_NO;
}

static const char *remedy_for_atomics(const struct p2p_host *host)
{
	if (host->virtual_machine)
		return "Pass only the GPU's own function to the guest, without its audio function; QEMU's root port is reported to offer atomics only then.";
	return "Move the card to a slot that is wired to the CPU, on a board that supports PCIe atomics. Or try another RCCL: that of ROCm 7.2.0 is reported to run without them, where that of 7.2.1 fails.";
}

static void check_compute(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_peer *peer)
{
	const struct p2p_device *gpu = peer->dev;
	const char *driver = gpu->fn->driver;
	enum p2p_severity severity = is_display_card(in, peer) ? P2P_INFO : P2P_WARN;
	bool may_load = in->host->drivers_loading ||
			in->inputs.now < p2p_memory_settles_at(in->inputs.memory, gpu);

	if (streq(driver, "amdgpu") && lacks_atomics(in, gpu))
		FINDING(out, KIND(DRIVER_AMDGPU_ATOMICS), .dev = gpu, .severity = severity,
			.reason = TEXT(
				in,
				"The PCIe atomics of %s do not reach the processor, and RCCL is reported not to start without them",
				peer->label),
			.summary =
				"Its PCIe atomics do not reach the processor; ROCm may skip the card, and RCCL is reported not to start",
			.remedy.text = remedy_for_atomics(in->host), .remedy.needs_reboot = true);
	else if (streq(driver, "nouveau") || streq(driver, "radeon"))
		FINDING(out, KIND(DRIVER_NO_COMPUTE), .dev = gpu, .severity = severity,
			.scope = in->snap->has_nvswitch ? P2P_SCOPE_ALL : P2P_SCOPE_PCIE,
			.summary = TEXT(
				in, "The %s driver is bound, which neither CUDA nor ROCm can use",
				driver),
			.remedy.text = "Install the maker's compute driver, and reboot.",
			.remedy.needs_reboot = true);
	else if (may_load && (!driver || gpu->fn->kfd_left_out))
		FINDING(out, KIND(DRIVER_NONE), .dev = gpu, .severity = P2P_INFO,
			.summary = "No driver has set it up yet; one may still be loading",
			.remedy.text = "Look again in two minutes.");
	else if (gpu->fn->kfd_left_out)
		FINDING(out, KIND(DRIVER_NO_COMPUTE), .dev = gpu, .severity = severity,
			.scope = P2P_SCOPE_ALL,
			.reason = TEXT(in, "KFD has no node for %s, so ROCm cannot use it",
				       peer->label),
			.summary =
				"amdgpu is bound, but its compute driver, KFD, has no node for the card, so ROCm cannot use it",
			.remedy.text =
				"A newer kernel or firmware may be needed. KFD logs why it left the card out:",
			.remedy.command = "journalctl -k -g kfd", .remedy.needs_reboot = true);
	else if (!driver &&
		 (gpu->fn->shown_driverless || p2p_source_provides(in, P2P_PROVIDES_DRIVERS)))
		FINDING(out, KIND(DRIVER_NONE), .dev = gpu, .severity = severity,
			.summary = "No driver is bound, so no program can use the GPU",
			.remedy.text =
				"Install or load the GPU's driver. If it is installed, the kernel's log says why it did not bind.");
}

/* Whether the kernel accepts the pair only because p2pd has opened a port between them. */
static bool asked_before_ports_opened(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (!in->acs_parameter || pair->route != P2P_ROUTE_DIRECT ||
	    p2p_host_p2p_support(in->hardware, in->snap, pair->a) == P2P_HOST_P2P_SUPPORTED)
		return false;
	EACH(planned, in->plan.ports)
		if ((planned->entry.owned & P2P_ACS_REDIRECT) &&
		    p2p_device_leads_to(planned->port, pair->a) !=
			    p2p_device_leads_to(planned->port, pair->b))
			return true;
	return false;
}

/* That is reason enough for amdgpu to make no link, whatever ACS was. */
static bool has_small_aperture(const struct p2p_device *gpu)
{
	const struct p2p_aperture bar = p2p_aperture_of(gpu);

	return bar.bytes && bar.bytes < (bar.vram ?: bar.max_bytes);
}

static bool refusal_is_logged(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_facts *facts = in->snap->facts;
	p2p_address a = pair->a->address, b = pair->b->address;

	return p2p_addresses_have(p2p_facts_logged(facts, a).refused_peers, b) ||
	       p2p_addresses_have(p2p_facts_logged(facts, b).refused_peers, a);
}

/* KFD's links outrank the log, which may be from before amdgpu was last loaded. */
static void check_link(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_pair *pair)
{
	bool logged = refusal_is_logged(in, pair);
	bool links_known = pair->a->fn->kfd_node && pair->b->fn->kfd_node;

	if (!(links_known || logged) || p2p_kfd_has_linked(pair) || amdgpu_lacks_p2p(in->host))
		return;
	/* If the kernel's test fails, the route check names the cause. */
	if (p2p_kernel_test_applies(in->snap, pair) &&
	    p2p_p2pdma_test(in->arena, in->hardware, in->snap, pair).accepted == P2P_NO)
		return;

	struct p2p_finding finding = FINDING_OF(
		KIND(DRIVER_AMDGPU_NO_LINK), ABOUT_PAIR(pair),
		.summary =
			logged ? "amdgpu has logged that the chipset does not support P2P between them"
			       : "amdgpu has made no P2P link between them",
		.remedy.text =
			"amdgpu makes its links once, when it loads. Cure any other finding, then reboot with p2pd enabled. " P2P_ADVICE_REFUSED,
		.remedy.needs_reboot = true);
	if (asked_before_ports_opened(in, pair) && !has_small_aperture(pair->a) &&
	    !has_small_aperture(pair->b))
		finding.remedy = p2p_remedy_acs_parameter(
			in,
			"amdgpu asked the kernel before p2pd could open the ports, as it does from the initramfs.");
	else if (logged && pair->route == P2P_ROUTE_HOST)
		finding.remedy.text = P2P_ADVICE_SWITCH;
	p2p_findings_add(out, finding);
}

/* For a kernel log that comes without a list of devices. */
static void check_unlisted_refusals(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(logged, in->snap->facts->log)
		if (p2p_logged_is_unlisted(in, logged))
			EACH(peer, logged->refused_peers)
				FINDING(out, KIND(DRIVER_AMDGPU_NO_LINK), .always_counts = true,
					.unlisted = TEXT(in, "%s",
							 p2p_address_label(logged->address).text),
					.summary = TEXT(
						in,
						"amdgpu has logged that the chipset does not support P2P with %s",
						p2p_address_label(*peer).text),
					.remedy.text =
						"If the cards share a PCIe switch, ACS was on when amdgpu asked. If not, they need one.");
}

void p2p_check_driver(const struct p2p_inspection *in, struct p2p_findings *out)
{
	bool any_gpu = false;

	EACH(peer, in->peers.active) {
		if (peer->dev->class != P2P_CLASS_GPU)
			continue;
		any_gpu = true;
		check_compute(in, out, peer);
		if (streq(peer->dev->fn->driver, "amdgpu"))
			check_amdgpu_options(in, out, peer->dev);
	}
	EACH(pair, in->pairs)
		if (p2p_pair_is_gpus_of(pair, P2P_VENDOR_AMD))
			check_link(in, out, pair);
		else if (p2p_pair_is_gpus(pair) && pair->a->fn->vendor != pair->b->fn->vendor)
			FINDING(out, KIND(DRIVER_MIXED_MAKERS), ABOUT_PAIR(pair),
				.between_unlike = true,
				.summary =
					"Neither CUDA nor ROCm does P2P with another maker's GPU",
				.remedy.kind = P2P_REMEDY_NO_CURE,
				.remedy.text = "Give each job cards of one maker.");
	check_unlisted_refusals(in, out);
	if (any_gpu && !p2p_source_provides(in, P2P_PROVIDES_DRIVERS) && !in->host->nvidia_version)
		p2p_note_not_in_file(in, out, KIND(DRIVER_NOT_IN_FILE),
				     "the drivers' versions and options");
}
