/* SPDX-License-Identifier: GPL-2.0-or-later */

/* BIOS settings that show from Linux. */

#include "check/checks.h"

/* A requester may use 10-bit tags only if whatever answers it takes them. */
static bool could_use_tags(const struct p2p_device *dev)
{
	const struct p2p_device *top = p2p_device_top(dev);

	return dev->fn->regs.tag_requester && top != dev && top->fn->regs.tag_completer;
}

void p2p_check_firmware(const struct p2p_inspection *in, struct p2p_findings *out)
{
	const struct p2p_host *host = in->host;

	if (!in->peers.active.count || host->virtual_machine)
		return;
	if (host->above_4g == P2P_NO)
		FINDING(out, KIND(FIRMWARE_ABOVE_4G),
			.summary = "PCI has no addresses above 4 GiB, which large BARs need",
			.remedy.text = "In the BIOS, turn Above 4G Decoding on.");
	if (host->efi == P2P_NO && !host->arm)
		FINDING(out, KIND(FIRMWARE_CSM),
			.summary =
				"The machine booted through CSM, not EFI; most BIOSes then do not resize BARs",
			.remedy.text =
				"In the BIOS, turn CSM off. The system must be installed to boot through EFI first.");
	EACH(peer, in->peers.active)
		if (could_use_tags(peer->dev) && !peer->dev->fn->regs.tag_enabled)
			FINDING(out, KIND(FIRMWARE_TEN_BIT_TAGS), .dev = peer->dev,
				.summary =
					"10-bit tags are supported but off, which limits how many reads can be in flight",
				.remedy.text =
					"In the BIOS, turn PCIe Ten Bit Tag Support on, if it is offered.");
}
