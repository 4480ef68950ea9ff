/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Will NVIDIA's driver offer P2P? Its own answer, from NVML, decides. The rules from its source
 * name the cause of a refusal, and stand in where there is no answer.
 */

#include "check/nvidia.h"
#include "check/advisory.h"
#include "check/checks.h"
#include "check/refusal.h"
#include "model/p2pdma.h"

static enum p2p_nvml_status answer_for(const struct p2p_pair *pair)
{
	return p2p_nvml_status_between(pair->a->fn, pair->b->fn);
}

bool p2p_gpu_has_patched_driver(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	EACH(pair, in->pairs)
		if ((pair->a == gpu || pair->b == gpu) && answer_for(pair) == P2P_NVML_PCIE &&
		    p2p_reported_verdict(in, pair, P2P_ANSWER_NONE) == P2P_VERDICT_REFUSED)
			return true;
	return false;
}

static bool is_granted_pcie(const struct p2p_device *gpu)
{
	EACH(answer, gpu->fn->nvml)
		if (answer->status == P2P_NVML_PCIE)
			return true;
	return false;
}

static void check_gpu(const struct p2p_inspection *in, struct p2p_findings *out,
		      const struct p2p_peer *peer)
{
	const struct p2p_device *gpu = peer->dev;

	if (in->host->nvidia_rebar == P2P_NO && peer->aperture.bytes < peer->aperture.max_bytes)
		FINDING(out, KIND(DRIVER_NVIDIA_REBAR_OFF), .dev = gpu,
			.summary = TEXT(
				in,
				"The card offers a larger BAR, but NVIDIA's driver %s is not set to resize it",
				in->host->nvidia_version ?: "here"),
			.remedy.text =
				"For a large BAR, put this in /etc/modprobe.d/nvidia-rebar.conf:",
			.remedy.command = "options nvidia NVreg_EnableResizableBar=1");
	if (in->host->nvidia_p2p_off && !is_granted_pcie(gpu))
		FINDING(out, KIND(DRIVER_NVIDIA_P2P_OFF), .dev = gpu,
			.summary =
				"NVIDIA's driver was loaded with a ForceP2P value that turns P2P off",
			.remedy.text =
				"Take ForceP2P out of NVreg_RegistryDwords or NVreg_RegistryDwordsPerDevice in /etc/modprobe.d, and reboot.",
			.remedy.needs_reboot = true);
	if (gpu->fn->drives_display && p2p_gpu_has_patched_driver(in, gpu))
		FINDING(out, KIND(DRIVER_NVIDIA_DISPLAY), .dev = gpu,
			.reason = TEXT(
				in,
				"%s drives a display, with which a patched driver is reported to corrupt peer data",
				peer->label),
			.summary =
				"It drives a display, which takes a part of BAR 1; a patched driver needs all of it, and is reported to corrupt peer data otherwise",
			.remedy.text =
				"Move the monitor to the board's own graphics or to another card, and reboot.",
			.remedy.needs_reboot = true);
}

/* Returns whether it found a refusal. */
static bool check_chips(const struct p2p_inspection *in, struct p2p_findings *out,
			const struct p2p_pair *pair)
{
	const struct p2p_family *a = p2p_hardware_chip(in->hardware, pair->a->fn);
	const struct p2p_family *b = p2p_hardware_chip(in->hardware, pair->b->fn);

	if (!a || !b || a == b)
		return false;
	FINDING(out, KIND(DRIVER_NVIDIA_CHIPS), ABOUT_PAIR(pair), .between_unlike = true,
		.summary = TEXT(
			in,
			"NVIDIA's driver offers no PCIe P2P between different chips, here %s and %s",
			a->name, b->name),
		.remedy.kind = P2P_REMEDY_NO_CURE,
		.remedy.text = "Give each job cards of one kind. " P2P_ADVICE_REFUSED);
	return true;
}

static bool has_partner_on_its_socket(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	EACH(peer, in->peers.active)
		if (peer->dev != gpu && p2p_device_is_gpu_of(peer->dev, P2P_VENDOR_NVIDIA) &&
		    p2p_devices_share_root_bus(peer->dev, gpu))
			return true;
	return false;
}

/* Returns whether it found a refusal. */
static bool check_sockets(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_pair *pair)
{
	const struct p2p_device *a = p2p_device_top(pair->a), *b = p2p_device_top(pair->b);
	struct p2p_ids ports = in->hardware->no_p2p_across_sockets;

	if (pair->route != P2P_ROUTE_HOST || in->host->virtual_machine ||
	    p2p_devices_share_root_bus(a, b) || !p2p_function_in(a->fn, ports) ||
	    !p2p_function_in(b->fn, ports))
		return false;

	/* A server with several GPUs on each socket is built so, and works. */
	bool by_design =
		has_partner_on_its_socket(in, pair->a) || has_partner_on_its_socket(in, pair->b);
	FINDING(out, KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
		.severity = by_design ? P2P_WARN : P2P_FAIL,
		.summary = "NVIDIA's driver offers no P2P between the sockets of Xeons up to E5 v4",
		.remedy.text =
			"Give each job cards of one socket, or move them behind one PCIe switch. " P2P_ADVICE_REFUSED,
		.remedy.needs_reboot = true);
	return true;
}

static struct p2p_remedy remedy_for_refusal(const struct p2p_pair *pair)
{
	enum p2p_nvml_status status = answer_for(pair);

	if (status == P2P_NVML_MIG)
		return (struct p2p_remedy){ .text = "If jobs need P2P more than MIG, turn MIG off:",
					    .command = "sudo nvidia-smi -mig 0" };
	if (status == P2P_NVML_REGISTRY_KEY)
		return (struct p2p_remedy){
			.text = "Take the key out of the driver's options in /etc/modprobe.d, and reboot. To see them:",
			.command = "grep Registry /proc/driver/nvidia/params",
			.needs_reboot = true
		};
	if (pair->transport == P2P_TRANSPORT_NVLINK)
		return (struct p2p_remedy){
			.text = "An NVSwitch should join them. Read the fabric manager's log:",
			.command = "journalctl -b -u nvidia-fabricmanager"
		};
	if (pair->route == P2P_ROUTE_HOST &&
	    (status == P2P_NVML_CHIPSET || status == P2P_NVML_TOPOLOGY))
		return (struct p2p_remedy){
			.kind = P2P_REMEDY_NO_CURE,
			.text = "No setting is known to cure this; the driver may accept the cards behind one PCIe switch. " P2P_ADVICE_REFUSED
		};
	return (struct p2p_remedy){
		.kind = P2P_REMEDY_NO_CURE,
		.text = "No setting is known to cure this. " P2P_ADVICE_REFUSED
	};
}

/* Whether a finding about one GPU or the whole machine, or an advisory, names the cause. */
static bool is_explained_elsewhere(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (pair->transport == P2P_TRANSPORT_NVLINK)
		return in->host->fabric_manager == P2P_NO;
	if (in->host->nvidia_p2p_off && (!is_granted_pcie(pair->a) || !is_granted_pcie(pair->b)))
		return true;
	return p2p_reported_verdict(in, pair, P2P_ANSWER_REFUSED) != P2P_VERDICT_GOOD;
}

static void check_pair(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_pair *pair)
{
	enum p2p_nvml_status status = answer_for(pair);
	const char *refusal = p2p_nvml_refusal(status);

	/* ForceP2P overrides the driver's own rules. */
	if (!refusal && (status != P2P_NVML_UNKNOWN || in->host->nvidia_p2p_forced))
		return;

	bool explained = check_chips(in, out, pair);
	explained |= check_sockets(in, out, pair);
	if (refusal && !explained && !is_explained_elsewhere(in, pair))
		FINDING(out, KIND(DRIVER_NVIDIA_REFUSED), ABOUT_PAIR(pair),
			.scope = pair->transport == P2P_TRANSPORT_PCIE ? P2P_SCOPE_PCIE
								       : P2P_SCOPE_FABRIC,
			.between_unlike = pair->a->fn->device != pair->b->fn->device,
			.summary =
				TEXT(in, "NVIDIA's driver refuses P2P between them: %s", refusal),
			.remedy = remedy_for_refusal(pair));
}

static void check_rdma(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_pair *pair)
{
	const struct p2p_device *host_bridge = p2p_host_bridge_of(in->snap, pair->gpu);
	struct p2p_ids hosts = in->hardware->rdma_needs_bridge;

	if (pair->route != P2P_ROUTE_HOST || pair->common_bridge || in->host->virtual_machine ||
	    in->host->nvidia_rdma_forced ||
	    p2p_function_in(pair->gpu->fn, in->hardware->coherent_gpus))
		return;
	if (p2p_function_in(p2p_device_top(pair->gpu)->fn, hosts) ||
	    (host_bridge && p2p_function_in(host_bridge->fn, hosts)))
		FINDING(out, KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
			.summary =
				"On this host NVIDIA's driver allows GPUDirect RDMA only between a GPU and a NIC below a common bridge",
			.remedy.text = "Put the GPU and the NIC behind one PCIe switch.",
			.remedy.needs_reboot = true);
}

void p2p_check_nvidia(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(peer, in->peers.active)
		if (p2p_device_is_gpu_of(peer->dev, P2P_VENDOR_NVIDIA))
			check_gpu(in, out, peer);
	EACH(pair, in->pairs)
		if (p2p_pair_is_gpus_of(pair, P2P_VENDOR_NVIDIA))
			check_pair(in, out, pair);
		else if (pair->nic && pair->gpu->fn->vendor == P2P_VENDOR_NVIDIA)
			check_rdma(in, out, pair);
}
