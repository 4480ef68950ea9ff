/* SPDX-License-Identifier: GPL-2.0-or-later */

/* The second question about a pair: will its driver offer P2P? See refusal.c for routes. */

#include "check/checks.h"
#include "check/kernel-test.h"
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

/* On bare metal the register alone proves little: some root ports complete atomics unannounced. */
static void check_atomics(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_device *gpu)
{
	const struct p2p_device *top = p2p_device_top(gpu);
	bool in_guest = in->host->virtual_machine;
	bool logged = p2p_facts_logged(in->snap->facts, gpu->address).no_atomics;
	bool port_lacks = top->type == P2P_TYPE_ROOT && top->fn->regs.completes_atomics == P2P_NO;

	if (!p2p_function_in(gpu->fn, in->hardware->need_atomics) ||
	    !(logged || (in_guest && port_lacks)))
		return;

	const char *remedy =
		"Move the card to a slot that is wired to the processor, on a board that supports PCIe atomics.";
	if (in_guest)
		remedy =
			"Pass only the GPU's own function to the guest, without its audio function; QEMU's root port is reported to offer atomics only then.";
	FINDING(out, KIND(DRIVER_AMDGPU_ATOMICS), .dev = gpu,
		.reason =
			"PCIe atomics do not reach the processor, and RCCL is reported not to start without them",
		.summary =
			"Its PCIe atomics do not reach the processor; ROCm may skip the card, and RCCL is reported not to start",
		.remedy.text = remedy, .remedy.needs_reboot = true);
}

static void check_nvidia_rebar(const struct p2p_inspection *in, struct p2p_findings *out,
			       const struct p2p_peer *peer)
{
	if (in->host->nvidia_rebar == P2P_NO && peer->aperture.bytes < peer->aperture.max_bytes)
		FINDING(out, KIND(DRIVER_NVIDIA_REBAR_OFF), .dev = peer->dev,
			.summary = TEXT(
				in,
				"The card offers a larger BAR, but NVIDIA's driver %s is not set to resize it",
				in->host->nvidia_version ?: "here"),
			.remedy.text =
				"For a large BAR, put this in /etc/modprobe.d/nvidia-rebar.conf:",
			.remedy.command = "options nvidia NVreg_EnableResizableBar=1");
}

static void check_gpu(const struct p2p_inspection *in, struct p2p_findings *out,
		      const struct p2p_peer *peer)
{
	const struct p2p_device *dev = peer->dev;
	const char *driver = dev->fn->driver;

	if (streq(driver, "amdgpu")) {
		check_amdgpu_options(in, out, dev);
		check_atomics(in, out, dev);
	} else if (streq(driver, "nouveau") || streq(driver, "radeon")) {
		FINDING(out, KIND(DRIVER_NO_COMPUTE), .dev = dev,
			.scope = in->snap->has_nvswitch ? P2P_SCOPE_ALL : P2P_SCOPE_PCIE,
			.summary = TEXT(
				in, "The %s driver is bound, which neither CUDA nor ROCm can use",
				driver),
			.remedy.text = "Install the maker's compute driver, and reboot.",
			.remedy.needs_reboot = true);
	} else if (!driver &&
		   (dev->fn->shown_driverless || p2p_source_provides(in, P2P_PROVIDES_DRIVERS))) {
		FINDING(out, KIND(DRIVER_NONE), .dev = dev,
			.summary =
				"No driver is bound, so the driver's own conditions are unchecked",
			.remedy.text = "Install or load the GPU's driver.");
	}
	if (dev->fn->vendor != P2P_VENDOR_NVIDIA)
		return;
	check_nvidia_rebar(in, out, peer);
	if (in->host->nvidia_p2p_off)
		FINDING(out, KIND(DRIVER_NVIDIA_P2P_OFF), .dev = dev,
			.summary =
				"NVIDIA's driver was loaded with a ForceP2P value that turns P2P off",
			.remedy.text =
				"Take ForceP2P out of NVreg_RegistryDwords in /etc/modprobe.d, and reboot.",
			.remedy.needs_reboot = true);
}

/* Then the kernel's answer is yes only since p2pd opened a port between them. */
static bool asked_before_ports_opened(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (!in->acs_word || pair->route != P2P_ROUTE_DIRECT ||
	    p2p_host_p2p_support(in->hardware, in->snap, pair->a) == P2P_HOST_P2P_SUPPORTED)
		return false;
	EACH(step, in->plan.steps)
		if ((step->entry.owned & P2P_ACS_REDIRECT) &&
		    p2p_device_leads_to(step->port, pair->a) !=
			    p2p_device_leads_to(step->port, pair->b))
			return true;
	return false;
}

static void check_kfd(const struct p2p_inspection *in, struct p2p_findings *out,
		      const struct p2p_pair *pair)
{
	if (!pair->a->fn->kfd_node || !pair->b->fn->kfd_node || p2p_kfd_has_linked(pair) ||
	    amdgpu_lacks_p2p(in->host))
		return;
	/* The route check then names the cause. */
	if (p2p_kernel_test_applies(in->snap, pair) &&
	    p2p_p2pdma_test(in->arena, in->hardware, in->snap, pair).accepted == P2P_NO)
		return;
	struct p2p_finding finding = FINDING_OF(
		KIND(DRIVER_AMDGPU_NO_LINK), ABOUT_PAIR(pair),
		.summary =
			"amdgpu has made no P2P link between them, so ROCm copies through host memory",
		.remedy.text =
			"amdgpu decides once, when it loads. Mend any other finding, then reboot with p2pd enabled.",
		.remedy.needs_reboot = true);
	if (asked_before_ports_opened(in, pair))
		finding.remedy = p2p_remedy_acs_parameter(
			in,
			"amdgpu asked the kernel before p2pd could open the ports, as it does from the initramfs.");
	p2p_findings_add(out, finding);
}

static void check_likeness(const struct p2p_inspection *in, struct p2p_findings *out,
			   const struct p2p_pair *pair)
{
	const struct p2p_family *a = p2p_hardware_chip(in->hardware, pair->a->fn);
	const struct p2p_family *b = p2p_hardware_chip(in->hardware, pair->b->fn);
	const struct p2p_remedy remedy = {
		.kind = P2P_REMEDY_NO_CURE,
		.text = "Give each job cards of one kind. Between these, data is copied through host memory.",
	};

	if (pair->a->fn->vendor != pair->b->fn->vendor)
		FINDING(out, KIND(DRIVER_MIXED_MAKERS), ABOUT_PAIR(pair), .between_unlike = true,
			.summary = "Neither CUDA nor ROCm does P2P with another maker's GPU",
			.remedy = remedy);
	else if (a && b && a != b && !in->host->nvidia_p2p_forced)
		FINDING(out, KIND(DRIVER_NVIDIA_CHIPS), ABOUT_PAIR(pair), .between_unlike = true,
			.summary = TEXT(
				in,
				"NVIDIA's driver offers no PCIe P2P between different chips, here %s and %s",
				a->name, b->name),
			.remedy = remedy);
}

void p2p_check_driver(const struct p2p_inspection *in, struct p2p_findings *out)
{
	bool any_gpu = false;

	EACH(peer, in->peers.active)
		if (peer->dev->class == P2P_CLASS_GPU) {
			check_gpu(in, out, peer);
			any_gpu = true;
		}
	EACH(pair, in->pairs)
		if (p2p_pair_is_gpus(pair)) {
			check_kfd(in, out, pair);
			check_likeness(in, out, pair);
		}
	if (any_gpu && !p2p_source_provides(in, P2P_PROVIDES_DRIVERS) && !in->host->nvidia_version)
		p2p_note_not_in_file(in, out, KIND(DRIVER_NOT_IN_FILE),
				     "the drivers' versions and options");
}
