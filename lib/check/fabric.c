/* SPDX-License-Identifier: GPL-2.0-or-later */

/* NVLink and NVSwitch: what could be wrong with the links that bypass PCIe. */

#include "check/checks.h"

#define RESTART_FABRIC                                                                             \
	"Read the fabric manager's log, restart it, and if that fails, power-cycle the machine."

static void check_fabric_manager(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (in->host->fabric_manager == P2P_NO)
		FINDING(out, KIND(FABRIC_MANAGER),
			.summary =
				"An NVSwitch joins the GPUs, and its fabric manager is not running, so CUDA will not start",
			.remedy.text =
				"Install the fabric manager in the driver's exact version, and start it. From the B200 on, it needs nvlsm and the ib_umad module too.",
			.remedy.command = "sudo systemctl enable --now nvidia-fabricmanager");
	else if (in->host->fabric_manager == P2P_UNKNOWN)
		FINDING(out, KIND(FABRIC_MANAGER), .severity = P2P_INFO, .effect = P2P_VERDICT_GOOD,
			.summary =
				"An NVSwitch joins the GPUs. It needs the fabric manager running, which could not be seen",
			.remedy.text = "If CUDA says 'system not yet initialized', look at:",
			.remedy.command = "systemctl status nvidia-fabricmanager");
}

static unsigned most_links_among_twins(const struct p2p_inspection *in,
				       const struct p2p_function *gpu)
{
	unsigned most = 0;

	EACH(peer, in->peers.active)
		if (peer->dev->fn->vendor == gpu->vendor && peer->dev->fn->device == gpu->device)
			most = MAX(most, peer->dev->fn->nvlinks_up);
	return most;
}

/* Some models never use all their links, so only a twin with more of them up shows a fault. */
static void check_nvlinks(const struct p2p_inspection *in, struct p2p_findings *out,
			  const struct p2p_device *gpu)
{
	unsigned up = gpu->fn->nvlinks_up, most = most_links_among_twins(in, gpu->fn);
	struct p2p_finding finding = FINDING_OF(KIND(FABRIC_INACTIVE), .dev = gpu,
						.severity = P2P_INFO, .effect = P2P_VERDICT_GOOD);

	if (up == 0 && p2p_gpu_is_on_nvswitch(in->snap, gpu)) {
		finding.severity = P2P_WARN;
		finding.effect = P2P_VERDICT_REFUSED;
		finding.reason =
			"One of them has no NVLink up, and with an NVSwitch the driver uses nothing else";
		finding.summary = "None of its NVLinks is up";
		finding.remedy.text = RESTART_FABRIC;
	} else if (up > 0 && up < most) {
		finding.severity = P2P_WARN;
		finding.effect = P2P_VERDICT_DEGRADED;
		finding.reason = "Some of their NVLinks are inactive";
		finding.summary =
			TEXT(in, "%u of its NVLinks are up, where a GPU like it has %u", up, most);
		finding.remedy.text =
			"Power-cycle the machine. If links stay inactive, reseat the bridges or have the board checked.";
	} else if (up == 0) {
		finding.summary = "All its NVLinks are inactive";
		finding.remedy.text =
			"That is normal without a bridge. If one is fitted, reseat it.";
	} else if (gpu->fn->nvlinks_down) {
		finding.summary = TEXT(in, "%u of its %u NVLinks are inactive",
				       gpu->fn->nvlinks_down, up + gpu->fn->nvlinks_down);
		finding.remedy.text =
			"That is normal for some models, and with fewer bridges than the card takes.";
	} else {
		return;
	}
	finding.remedy.needs_reboot = finding.severity == P2P_WARN;
	p2p_findings_add(out, finding);
}

/* Without the fabric manager no link comes up, and that has its own finding. */
static void check_answer(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_pair *pair)
{
	if (pair->transport == P2P_TRANSPORT_NVLINK && in->host->fabric_manager != P2P_NO &&
	    p2p_nvml_status_between(pair->a->fn, pair->b->fn) == P2P_NVML_PCIE)
		FINDING(out, KIND(FABRIC_INACTIVE), ABOUT_PAIR(pair),
			.summary =
				"An NVSwitch should join them, but NVIDIA's driver shows no active NVLink between them",
			.remedy.text = RESTART_FABRIC, .remedy.needs_reboot = true);
}

void p2p_check_fabric(const struct p2p_inspection *in, struct p2p_findings *out)
{
	if (in->snap->has_nvswitch)
		check_fabric_manager(in, out);
	EACH(peer, in->peers.active)
		if (peer->dev->fn->nvlinks_known)
			check_nvlinks(in, out, peer->dev);
	EACH(pair, in->pairs)
		check_answer(in, out, pair);
}
