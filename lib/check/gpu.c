/* SPDX-License-Identifier: GPL-2.0-or-later */

/* What the GPUs' drivers have logged in this boot. */

#include "check/checks.h"
#include "check/remedy.h"

static const struct {
	const struct p2p_finding_kind *kind;
	const char *errors, *remedy;
} causes[] = {
	[P2P_XID_APPLICATION] = { KIND(GPU_XID_APPLICATION),
				  "errors that a program's own fault usually causes",
				  "Debug the program. If they come only with P2P, cure the other findings first." },
	[P2P_XID_DRIVER] = { KIND(GPU_XID_DRIVER), "errors of the driver or the GPU's firmware",
			     "Reset the GPU or reboot. If they come back, try another version of the driver." },
	[P2P_XID_HARDWARE] = { KIND(GPU_XID_HARDWARE), "errors of the bus or the hardware",
			       "Check the card's power, riser and bridge, and reboot. If they come back, have the card tested." },
};

static void check_xids(const struct p2p_inspection *in, struct p2p_findings *out,
		       const struct p2p_device *gpu, const struct p2p_logged *logged)
{
	const char *address = TEXT(in, "%s", p2p_address_label(logged->address).text);
	struct p2p_strings by_cause[ELEMENTS(causes)] = {}, unlisted = {};

	for (unsigned code = 0; code < P2P_XIDS; code++) {
		const struct p2p_xid *found = NULL;

		if (!p2p_xids_have(&logged->xids, code))
			continue;
		EACH(xid, in->hardware->xids)
			if (xid->code == code)
				found = xid;
		if (found)
			P2P_APPEND(in->arena, by_cause[found->cause],
				   TEXT(in, "%u (%s)", code, found->meaning));
		else
			P2P_APPEND(in->arena, unlisted, TEXT(in, "%u", code));
	}
	for (size_t i = 0; i < ELEMENTS(causes); i++)
		if (by_cause[i].count)
			FINDING(out, causes[i].kind, .dev = gpu, .unlisted = address,
				.reason =
					"One of them has logged errors of its hardware or driver in this boot",
				.summary = TEXT(in, "It has logged %s: Xid %s", causes[i].errors,
						p2p_join(in->arena, by_cause[i], ", ")),
				.remedy.text = causes[i].remedy, .remedy.needs_reboot = true);
	if (unlisted.count)
		FINDING(out, KIND(GPU_XID_OTHER), .dev = gpu, .unlisted = address,
			.summary = TEXT(in, "It has logged Xid %s",
					p2p_join(in->arena, unlisted, ", ")),
			.remedy.text = "Look the codes up in NVIDIA's Xid catalog.");
}

static void check_earlier_xids(const struct p2p_inspection *in, struct p2p_findings *out,
			       const struct p2p_device *gpu, const struct p2p_logged *logged)
{
	struct p2p_strings codes = {};

	for (unsigned code = 0; code < P2P_XIDS; code++)
		if (p2p_xids_have(&logged->earlier_xids, code) &&
		    !p2p_xids_have(&logged->xids, code))
			P2P_APPEND(in->arena, codes, TEXT(in, "%u", code));
	if (codes.count)
		FINDING(out, KIND(GPU_XID_EARLIER), .dev = gpu,
			.summary = TEXT(in, "A log that spans reboots has Xid %s for it",
					p2p_join(in->arena, codes, ", ")),
			.remedy.text =
				"To tell whether they come back, run the job again and make a new bug report before any reboot.");
}

/* What amdgpu and xe log in place of an Xid. */
static void check_faults(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_device *gpu, const struct p2p_logged *logged)
{
	const char *address = TEXT(in, "%s", p2p_address_label(logged->address).text);

	if (logged->reset)
		FINDING(out, KIND(GPU_FAULT), .dev = gpu, .unlisted = address,
			.reason = "One of them has hung or been reset in this boot",
			.summary = TEXT(in, "It has logged %sa hang or a reset in this boot",
					logged->page_fault ? "a page fault, and " : ""),
			.remedy.text =
				"Read the messages with 'journalctl -k', and reboot. If they come back only with P2P, cure the other findings first; otherwise try another version of the driver.",
			.remedy.needs_reboot = true);
	else if (logged->page_fault)
		FINDING(out, KIND(GPU_FAULT), .dev = gpu, .unlisted = address, .severity = P2P_INFO,
			.effect = P2P_VERDICT_GOOD,
			.summary =
				"It has logged a page fault, which a program's own error usually causes",
			.remedy.text = causes[P2P_XID_APPLICATION].remedy);
}

/* The GPU may no longer be listed. */
static void check_logged(const struct p2p_inspection *in, struct p2p_findings *out,
			 const struct p2p_logged *logged)
{
	const struct p2p_device *gpu = p2p_snapshot_find(in->snap, logged->address);
	const char *address = TEXT(in, "%s", p2p_address_label(logged->address).text);
	bool amd = gpu && gpu->fn->vendor == P2P_VENDOR_AMD;
	bool replugged = gpu && gpu->external && !gpu->fn->regs.gone;

	if (logged->fell_off_bus && replugged)
		FINDING(out, KIND(GPU_FELL_OFF_EARLIER), .dev = gpu, .effect = P2P_VERDICT_UNKNOWN,
			.summary =
				"This external GPU fell off the bus earlier in this boot, and answers again",
			.remedy.text = "If it was not unplugged, check its cable and power.",
			.remedy.needs_reboot = true);
	else if (logged->fell_off_bus)
		FINDING(out, KIND(GPU_FELL_OFF_BUS), .dev = gpu, .unlisted = address,
			.reason = "One of them has fallen off the bus",
			.summary = TEXT(in, "The GPU has fallen off the bus in this boot%s",
					amd ? "" : " (Xid 79)"),
			.remedy.text =
				"Power-cycle the machine. If it happens again, check the card's power leads, riser and cooling.",
			.remedy.needs_reboot = true);
	else if (logged->fell_off_bus_earlier)
		FINDING(out, KIND(GPU_FELL_OFF_EARLIER), .dev = gpu, .unlisted = address,
			.summary =
				"A log that spans reboots says that the GPU has fallen off the bus (Xid 79)",
			.remedy.text = "Check the card's power leads, riser and cooling.",
			.remedy.needs_reboot = true);
	if (gpu ? gpu->class != P2P_CLASS_GPU : !p2p_logged_is_unlisted(in, logged))
		return;
	check_xids(in, out, gpu, logged);
	check_faults(in, out, gpu, logged);
	if (gpu)
		check_earlier_xids(in, out, gpu, logged);
}

void p2p_check_gpu(const struct p2p_inspection *in, struct p2p_findings *out)
{
	EACH(logged, in->snap->facts->log)
		check_logged(in, out, logged);
	if (p2p_source_provides(in, P2P_PROVIDES_KERNEL_LOG))
		return;
	EACH(peer, in->peers.active)
		if (peer->dev->class == P2P_CLASS_GPU) {
			FINDING(out, KIND(GPU_NO_LOG),
				.summary =
					"The kernel's log was not seen, and so neither were any Xid errors, faults or resets",
				.remedy.text =
					"On the machine, p2pctl reads it from the journal, as root. To look yourself:",
				.remedy.command = "sudo dmesg | grep -E 'Xid|fault|reset'");
			return;
		}
}
