/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"

static void check_amdgpu(struct p2p_inspection *in, const struct p2p_device *dev)
{
	const struct p2p_host *host = &in->given.snap->host;

	if (host->amdgpu_p2p_built == P2P_NO)
		FINDING(in, .code = "driver.amdgpu-p2p-built-out", .severity = P2P_FAIL, .dev = dev,
			.summary =
				"This amdgpu was built without P2P: it has no pcie_p2p parameter",
			.remedy =
				"Use a kernel, or AMD's DKMS driver, built with CONFIG_HSA_AMD_P2P, which needs CONFIG_PCI_P2PDMA and CONFIG_DMABUF_MOVE_NOTIFY.");
	else if (host->amdgpu_p2p_enabled == P2P_NO)
		FINDING(in, .code = "driver.amdgpu-p2p-off", .severity = P2P_FAIL, .dev = dev,
			.word = "amdgpu.pcie_p2p=1",
			.summary = "amdgpu was loaded with pcie_p2p off; it should be on",
			.remedy =
				"Remove amdgpu.pcie_p2p=0 from the kernel command line or from /etc/modprobe.d, and reboot.");
}

static bool kfd_links(const struct p2p_device *from, const struct p2p_device *to)
{
	EACH(address, from->kfd_links)
		if (*address == to->address)
			return true;
	return false;
}

static void check_kfd(struct p2p_inspection *in, const struct p2p_pair *pair)
{
	if (pair->a->kfd_node && pair->b->kfd_node &&
	    !(kfd_links(pair->a, pair->b) && kfd_links(pair->b, pair->a)))
		FINDING(in, .code = "driver.amdgpu-no-link", .severity = P2P_WARN, .dev = pair->a,
			.peer = pair->b,
			.summary =
				"amdgpu has made no P2P link between them, so ROCm copies through host memory",
			.remedy =
				"amdgpu decides once, when it loads. Mend any other finding, then reboot with p2pd enabled. If amdgpu is in the initramfs, it loads before p2pd: use the ACS parameter that 'p2pctl cmdline' prints.");
}

void p2p_check_driver(struct p2p_inspection *in)
{
	const struct p2p_host *host = &in->given.snap->host;
	bool from_lspci = in->given.snap->source == P2P_SOURCE_LSPCI, noted = host->nvidia_version;

	EACH(peer, in->active) {
		const struct p2p_device *dev = peer->dev;

		if (dev->class != P2P_CLASS_GPU)
			continue;
		noted = noted || p2p_note_not_in_file(in, "driver.not-in-file",
						      "the drivers' versions and options");
		if (streq(dev->driver, "amdgpu"))
			check_amdgpu(in, dev);
		else if (!dev->driver && !from_lspci)
			FINDING(in, .code = "driver.none", .dev = dev,
				.summary =
					"No driver is bound, so the driver's own conditions are unchecked",
				.remedy = "Install or load the GPU's driver.");
		if (dev->vendor == P2P_VENDOR_NVIDIA && host->nvidia_rebar == P2P_NO &&
		    peer->aperture.bytes < peer->aperture.max_bytes)
			FINDING(in, .code = "driver.nvidia-rebar-off", .dev = dev,
				.summary = TEXT(
					in,
					"The card offers a larger BAR, but NVIDIA's driver %s is not set to resize it",
					host->nvidia_version ?: "here"),
				.remedy =
					"For a large BAR, put this in /etc/modprobe.d/nvidia-rebar.conf:\n  options nvidia NVreg_EnableResizableBar=1");
	}
	if (host->amdgpu_p2p_built != P2P_NO && host->amdgpu_p2p_enabled != P2P_NO)
		EACH(pair, in->pairs)
			check_kfd(in, pair);
}
