/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <systemd/sd-journal.h>

#include "source/kernel-log.h"

/* A machine that faults logs without end. The newest messages tell the story. */
#define MAX_MESSAGES 20000

static bool address_after(const char *message, const char *marker, p2p_address *ret)
{
	const char *at = strstr(message, marker);

	return at && p2p_address_scan(at + strlen(marker), ret);
}

static bool faulting_device(const char *message, p2p_address *ret)
{
	if (strstr(message, "DMAR:"))
		return strstr(message, "fault addr") &&
		       address_after(message, "Request device [", ret);
	if (!strstr(message, "IO_PAGE_FAULT"))
		return false;
	if (address_after(message, "device=", ret))
		return true;

	/* "nvidia 0000:01:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT ..." */
	const char *word = strstr(message, ": AMD-Vi");
	while (word && word > message && word[-1] != ' ')
		word--;
	return word && p2p_address_scan(word, ret);
}

void p2p_faults_add_message(struct p2p_faults *faults, const char *message)
{
	p2p_address address;
	size_t i = 0;

	if (!faulting_device(message, &address))
		return;
	while (i < faults->count && faults->devices[i].address != address)
		i++;
	if (i == ELEMENTS(faults->devices))
		return;
	faults->count = MAX(faults->count, i + 1);
	faults->devices[i].address = address;
	faults->devices[i].count++;
}

void p2p_faults_assign(const struct p2p_faults *faults, struct p2p_snapshot *snap)
{
	for (size_t i = 0; i < faults->count; i++) {
		struct p2p_device *dev = p2p_snapshot_find(snap, faults->devices[i].address);

		if (dev)
			dev->iommu_faults = faults->devices[i].count;
	}
}

void p2p_faults_read_journal(struct p2p_faults *faults, const struct p2p_root *root,
			     const char *boot_id)
{
	AUTO(sd_journal_closep) sd_journal *journal = NULL;
	uint64_t since = faults->read_until, time;
	char text[512];
	sd_id128_t boot;

	if (!boot_id || sd_id128_from_string(boot_id, &boot) < 0)
		return;
	if ((root->path[0]
		     ? sd_journal_open_directory(&journal, root->path, SD_JOURNAL_OS_ROOT)
		     : sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM)) < 0)
		return;
	snprintf(text, sizeof(text), "_BOOT_ID=" SD_ID128_FORMAT_STR, SD_ID128_FORMAT_VAL(boot));
	if (sd_journal_add_match(journal, text, 0) < 0 ||
	    sd_journal_add_match(journal, "_TRANSPORT=kernel", 0) < 0 ||
	    sd_journal_seek_tail(journal) < 0)
		return;

	for (unsigned n = 0; n < MAX_MESSAGES && sd_journal_previous(journal) > 0; n++) {
		const void *data;
		size_t size;

		if (sd_journal_get_monotonic_usec(journal, &time, &boot) < 0 || time <= since)
			return;
		faults->read_until = MAX(faults->read_until, time);
		if (sd_journal_get_data(journal, "MESSAGE", &data, &size) < 0)
			continue;
		snprintf(text, sizeof(text), "%.*s", (int)MIN(size, sizeof(text)),
			 (const char *)data);
		p2p_faults_add_message(faults, text);
	}
}
