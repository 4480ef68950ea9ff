/* SPDX-License-Identifier: GPL-2.0-or-later */

/* Advice that several checks give. */

#include "check/check.h"

const char *p2p_remedy_unread(const struct p2p_inspection *in, const struct p2p_device *dev)
{
	if (dev && dev->regs.gone)
		return "The device has stopped answering. Look for link errors in the kernel log, check its power and cables, and power-cycle the machine.";
	if (in->given.snap->source == P2P_SOURCE_LSPCI)
		return "Save the whole output again as root, or use 'p2pctl capture':\n  sudo lspci -nnDvvvxxxx > lspci.txt";
	if (dev && dev->asleep && in->given.watching)
		return "The device is asleep. 'p2pctl check' wakes it and reads it.";
	return "Run it as root, outside any container: others see only the first 64 bytes of a device. If it was root, the kernel cannot reach extended config space; look for 'pci=nommconf' or an MMCONFIG error in its log.";
}

bool p2p_note_not_in_file(struct p2p_inspection *in, const char *code, const char *what)
{
	if (in->given.snap->source != P2P_SOURCE_LSPCI)
		return false;
	if (in->active.count)
		FINDING(in, .code = code, .summary = TEXT(in, "This file does not show %s", what),
			.remedy = "A capture does:\n  sudo p2pctl capture > machine.json");
	return true;
}

const char *p2p_remedy_profile(const struct p2p_inspection *in, const char *name)
{
	return TEXT(in, "\n  sudo cp %s/profiles/%s.yaml /etc/p2pd/policy.d/\n  sudo p2pctl reload",
		    in->data->folder, name);
}

const char *p2p_remedy_boot(const struct p2p_inspection *in, const char *word)
{
	return TEXT(in,
		    "Add %s to the kernel command line ('p2pctl cmdline' prints it) and reboot.",
		    word);
}
