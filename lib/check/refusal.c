/* SPDX-License-Identifier: GPL-2.0-or-later */

/*
 * Part of the second question about a pair: routes that the kernel or NVIDIA's driver will not use.
 * The findings belong to the route check.
 */

#include "check/checks.h"
#include "check/kernel-test.h"
#include "check/remedy.h"

#define REMEDY_SWITCH                                                                              \
	"Put the cards behind one PCIe switch, or on an AMD Zen or Xeon Scalable platform. Until then, transfers are copied through host memory."

static const char *list_labels(const struct p2p_inspection *in, struct p2p_devices devices)
{
	struct p2p_strings labels = {};

	EACH(dev, devices)
		P2P_APPEND(in->arena, labels, (*dev)->label);
	return p2p_join(in->arena, labels, ", ");
}

static void blame_redirecting_ports(const struct p2p_inspection *in, const struct p2p_pair *pair,
				    struct p2p_devices ports, struct p2p_finding *finding)
{
	finding->reason =
		"The kernel refuses P2P to this driver, because ports between them redirect and the host bridge is not on its list";
	finding->summary = TEXT(
		in,
		"The kernel refuses P2P to this driver: the host bridge is not on its list, and ACS redirects on %s",
		list_labels(in, ports));
	EACH(port, ports)
		if (in->in_acs_word[(*port)->index]) {
			finding->remedy = p2p_remedy_acs_parameter(
				in,
				"The kernel counts every port between them, those inside the cards too, and the driver may ask it only once.");
			return;
		}
	p2p_advise_on_ports(in, pair, ports, finding);
}

static void check_kernel_test(const struct p2p_inspection *in, struct p2p_findings *out,
			      const struct p2p_pair *pair)
{
	struct p2p_p2pdma test = p2p_p2pdma_test(in->arena, in->hardware, in->snap, pair);
	struct p2p_finding finding = FINDING_OF(
		KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
		.summary =
			"Traffic must cross a host bridge that is not known to carry P2P, so the kernel refuses it to this driver",
		.remedy.text = REMEDY_SWITCH, .remedy.needs_reboot = true);

	if (test.accepted == P2P_YES)
		return;
	if (test.needs_newer_kernel) {
		finding.severity = P2P_WARN;
		finding.effect = P2P_VERDICT_UNKNOWN;
		finding.summary =
			"The driver asks the kernel whether this host bridge carries P2P, and only kernels from 2026 on say yes";
		finding.remedy = p2p_remedy_test(in, pair, "use a newer kernel or a PCIe switch");
	} else if (test.accepted == P2P_UNKNOWN) {
		finding.kind = KIND(ROUTE_UNREADABLE);
		finding.severity = in->host->virtual_machine ? P2P_INFO : P2P_UNSURE;
		finding.effect = P2P_VERDICT_UNKNOWN;
		finding.summary =
			"The driver asks the kernel whether this route carries P2P, and a bridge that decides it cannot be identified or read";
		finding.remedy = p2p_remedy_unread(in, NULL);
	} else if (test.redirecting.count) {
		blame_redirecting_ports(in, pair, test.redirecting, &finding);
	} else if (in->host->virtual_machine) {
		finding.severity = P2P_WARN;
		finding.remedy.text =
			"Have the hypervisor show the guest both cards below one PCIe switch.";
	}
	p2p_findings_add(out, finding);
}

static bool has_partner_on_its_socket(const struct p2p_inspection *in, const struct p2p_device *gpu)
{
	EACH(peer, in->peers.active)
		if (peer->dev != gpu && p2p_device_is_gpu_of(peer->dev, P2P_VENDOR_NVIDIA) &&
		    p2p_devices_share_root_bus(peer->dev, gpu))
			return true;
	return false;
}

/* A server with several GPUs on each socket is built so, and works. */
static enum p2p_severity severity_across_sockets(const struct p2p_inspection *in,
						 const struct p2p_pair *pair)
{
	return has_partner_on_its_socket(in, pair->a) || has_partner_on_its_socket(in, pair->b)
		       ? P2P_WARN
		       : P2P_FAIL;
}

static bool spans_old_xeon_sockets(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_device *a = p2p_device_top(pair->a), *b = p2p_device_top(pair->b);
	struct p2p_ids ports = in->hardware->no_p2p_across_sockets;

	return !p2p_devices_share_root_bus(a, b) && p2p_function_in(a->fn, ports) &&
	       p2p_function_in(b->fn, ports);
}

static bool rdma_lacks_its_bridge(const struct p2p_inspection *in, const struct p2p_pair *pair)
{
	const struct p2p_device *host_bridge = p2p_host_bridge_of(in->snap, pair->gpu);
	struct p2p_ids hosts = in->hardware->rdma_needs_bridge;

	if (pair->common_bridge || p2p_function_in(pair->gpu->fn, in->hardware->coherent_gpus))
		return false;
	return p2p_function_in(p2p_device_top(pair->gpu)->fn, hosts) ||
	       (host_bridge && p2p_function_in(host_bridge->fn, hosts));
}

static void check_nvidia(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_pair *pair)
{
	if (pair->route != P2P_ROUTE_HOST || in->host->virtual_machine)
		return;
	if (p2p_pair_is_gpus_of(pair, P2P_VENDOR_NVIDIA) && !in->host->nvidia_p2p_forced &&
	    spans_old_xeon_sockets(in, pair))
		FINDING(out, KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
			.severity = severity_across_sockets(in, pair),
			.summary =
				"NVIDIA's driver offers no P2P between the sockets of Xeons up to E5 v4",
			.remedy.text =
				"Give each job cards of one socket, or move them behind one PCIe switch. Between sockets, transfers are copied through host memory.",
			.remedy.needs_reboot = true);
	if (pair->nic && pair->gpu->fn->vendor == P2P_VENDOR_NVIDIA &&
	    !in->host->nvidia_rdma_forced && rdma_lacks_its_bridge(in, pair))
		FINDING(out, KIND(ROUTE_REFUSED), ABOUT_PAIR(pair),
			.summary =
				"On this host NVIDIA's driver allows GPUDirect RDMA only between a GPU and a NIC below a common bridge",
			.remedy.text = "Put the GPU and the NIC behind one PCIe switch.",
			.remedy.needs_reboot = true);
}

void p2p_check_refusal(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(pair, in->pairs) {
		if (p2p_kernel_test_applies(in->snap, pair))
			check_kernel_test(in, out, pair);
		check_nvidia(in, out, pair);
	}
}
