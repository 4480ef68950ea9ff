/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <stdio.h>
#include <systemd/sd-journal.h>

#include "source/kernel-log.h"

/* A faulting device can fill the log, so only the newest messages are read. */
#define MAX_MESSAGES 20000

static bool address_after(const char *message, const char *marker, p2p_address *ret)
{
	const char *at = strstr(message, marker);

	return at && p2p_address_scan(at + strlen(marker), ret);
}

/* The address in "nvidia 0000:01:00.0: ...", which is the last one before `at`. */
static bool address_before(const char *message, const char *at, p2p_address *ret)
{
	while (at > message) {
		at--;
		if ((at == message || at[-1] == ' ') && p2p_address_scan(at, ret))
			return true;
	}
	return false;
}

/* NULL once the table is full. */
static struct p2p_log_entry *entry_for(struct p2p_kernel_log *log, p2p_address address)
{
	for (size_t i = 0; i < log->count; i++)
		if (log->entries[i].logged.address == address)
			return &log->entries[i];
	if (log->count == ELEMENTS(log->entries))
		return NULL;
	log->entries[log->count].logged.address = address;
	return &log->entries[log->count++];
}

static struct p2p_log_entry *entry_before(struct p2p_kernel_log *log, const char *message,
					  const char *at)
{
	p2p_address address;

	return address_before(message, at, &address) ? entry_for(log, address) : NULL;
}

static void count_fault(struct p2p_kernel_log *log, p2p_address address)
{
	struct p2p_log_entry *entry = entry_for(log, address);

	log->has_iommu_faults = true;
	if (entry)
		entry->iommu_faults++;
}

/* "DMAR: [DMA Read] Request device [03:00.0] fault addr 0x1000" */
static void parse_intel_fault(struct p2p_kernel_log *log, const char *message, const char *at)
{
	p2p_address address;

	if (strstr(at, "fault addr") && address_after(at, "Request device [", &address))
		count_fault(log, address);
}

/* "nvidia 0000:01:00.0: AMD-Vi: Event logged [IO_PAGE_FAULT ...", or with "device=01:00.0" in it */
static void parse_amd_fault(struct p2p_kernel_log *log, const char *message, const char *at)
{
	p2p_address address;

	if (address_after(at, "device=", &address) || address_before(message, at, &address))
		count_fault(log, address);
}

/* The stream ID in an SMMUv2's fault, or in the first raw word of an SMMUv3's; or false. */
static bool faulting_stream(const char *text, uint64_t *ret)
{
	const char *syndrome = strstr(text, "cbfrsynra="), *word = strstr(text, "0x");
	uint64_t value;

	if (syndrome)
		return p2p_scan_hex(syndrome + strlen("cbfrsynra="), UINT32_MAX, ret);
	if (!word || p2p_scan_hex(word, UINT64_MAX, &value) != word + strlen("0x") + 16)
		return false;
	/* The low half is the event: 10 to 13 are the translation and permission faults. */
	*ret = value >> 32;
	return (uint32_t)value >= 0x10 && (uint32_t)value <= 0x13;
}

/* Newer kernels follow the raw words with "event: F_TRANSLATION client: 0000:01:00.0 sid: ...". */
static void parse_smmu_fault(struct p2p_kernel_log *log, const char *message, const char *at)
{
	p2p_address address;
	uint64_t stream;

	log->has_smmu = true;
	if (strstr(at, "event: F_") && address_after(at, "client: ", &address)) {
		count_fault(log, address);
		return;
	}
	if (!faulting_stream(at, &stream))
		return;

	struct p2p_log_entry *entry = entry_for(log, stream & 0xffff);
	log->has_iommu_faults = true;
	if (entry)
		entry->stream_faults++;
}

/* "Xid (PCI:0000:01:00): 79, ...". Old drivers leave out "PCI:", and MIG adds to the brackets. */
static void parse_xid(struct p2p_kernel_log *log, const char *message, const char *at)
{
	const char *slot = strchr(at, '(') + 1, *code = strstr(at, "): ");
	p2p_address address;

	slot = startswith(slot, "PCI:") ?: slot;

	struct p2p_label function = p2p_label("%.*s.0", (int)strcspn(slot, ". )"), slot);
	if (!code || !p2p_address_parse(function.text, &address))
		return;

	struct p2p_log_entry *entry = entry_for(log, address);
	uint64_t xid = strtoull(code + strlen("): "), NULL, 10);
	if (!entry || !xid)
		return;
	if (xid == 79)
		entry->logged.fell_off_bus = true;
	else
		p2p_xids_add(&entry->logged.xids, xid);
}

/* "NVRM: GPU 0000:01:00.0: GPU has fallen off the bus.", or amdgpu's "device lost from bus!" */
static void parse_lost_gpu(struct p2p_kernel_log *log, const char *message, const char *at)
{
	struct p2p_log_entry *entry = entry_before(log, message, at);
	p2p_address address;

	if (!entry && strstr(at, "is not responding") &&
	    p2p_address_scan(log->probed.text, &address))
		entry = entry_for(log, address);
	if (entry)
		entry->logged.fell_off_bus = true;
}

/* "NVRM: The NVIDIA GPU 0000:01:00.0". In a file, the error follows two lines later. */
static void parse_probed_gpu(struct p2p_kernel_log *log, const char *message, const char *at)
{
	log->probed = p2p_label("%s", at + strlen("The NVIDIA GPU "));
}

/* "pcieport 0000:00:01.0: PCIe Bus Error: severity=Uncorrectable (Fatal), ..." */
static void parse_aer(struct p2p_kernel_log *log, const char *message, const char *at)
{
	bool fatal = strstr(at, "(Fatal)");

	if (!fatal && !strstr(at, "(Non-Fatal)"))
		return;

	struct p2p_log_entry *entry = entry_before(log, message, at);
	if (entry && fatal)
		entry->logged.aer_fatal++;
	else if (entry)
		entry->logged.aer_nonfatal++;
}

static void parse_no_atomics(struct p2p_kernel_log *log, const char *message, const char *at)
{
	struct p2p_log_entry *entry = entry_before(log, message, at);

	if (entry)
		entry->logged.no_atomics = true;
}

/* "skipped device 1002:67df, PCI rejects atomics" */
static void parse_kfd_skip(struct p2p_kernel_log *log, const char *message, const char *at)
{
	const char *id = at + strlen("skipped device ");

	if (strstr(at, "PCI rejects atomics"))
		p2p_id_parse(p2p_label("%.*s", (int)strcspn(id, ","), id).text,
			     &log->without_atomics);
}

/* "amdgpu 0000:03:00.0: amdgpu: PCIe P2P access from peer device 0000:04:00.0 is not supported" */
static void parse_refusal(struct p2p_kernel_log *log, const char *message, const char *at)
{
	struct p2p_log_entry *entry = entry_before(log, message, at);
	p2p_address peer;

	if (!entry || !address_after(at, "peer device ", &peer) || !strstr(at, "is not supported"))
		return;

	struct p2p_addresses known = { entry->refused_peers, entry->refusals };
	if (entry->refusals < ELEMENTS(entry->refused_peers) && !p2p_addresses_have(known, peer))
		entry->refused_peers[entry->refusals++] = peer;
}

/* NULL unless amdgpu or xe logged the message: other drivers use the same words. */
static struct p2p_log_entry *gpu_entry(struct p2p_kernel_log *log, const char *message)
{
	p2p_address address;

	if (address_after(message, "amdgpu ", &address) || address_after(message, "xe ", &address))
		return entry_for(log, address);
	return NULL;
}

static void parse_page_fault(struct p2p_kernel_log *log, const char *message, const char *at)
{
	struct p2p_log_entry *entry = gpu_entry(log, message);

	if (entry)
		entry->logged.page_fault = true;
}

static void parse_reset(struct p2p_kernel_log *log, const char *message, const char *at)
{
	struct p2p_log_entry *entry = gpu_entry(log, message);

	if (entry)
		entry->logged.reset = true;
}

/* A message goes to the first parser whose marker it contains. `at` points to the marker. */
static const struct {
	const char *marker;
	void (*parse)(struct p2p_kernel_log *log, const char *message, const char *at);
} parsers[] = {
	{ "NVRM: Xid (", parse_xid },
	{ "fallen off the bus", parse_lost_gpu },
	{ "device lost from bus", parse_lost_gpu },
	{ "The NVIDIA GPU ", parse_probed_gpu },
	{ "DMAR:", parse_intel_fault },
	{ "IO_PAGE_FAULT", parse_amd_fault },
	{ "arm-smmu", parse_smmu_fault },
	{ "PCIe Bus Error: severity=", parse_aer },
	{ "PCIE atomic ops is not supported", parse_no_atomics },
	{ "skipped device ", parse_kfd_skip },
	/* amdgpu: amdgpu_device.c, amdgpu_job.c and gmc_v*_0.c */
	{ "PCIe P2P access from peer device ", parse_refusal },
	{ " page fault (src_id", parse_page_fault },
	{ "GPU fault detected: ", parse_page_fault },
	{ " timeout, signaled seq=", parse_reset },
	{ "GPU reset begin!", parse_reset },
	/* xe: xe_gt_pagefault.c, xe_guc_submit.c, xe_gt.c and xe_device.c. It logs no refusal. */
	{ "Fault response: Unsuccessful", parse_page_fault },
	{ "Engine memory CAT error", parse_page_fault },
	{ "Engine reset: ", parse_reset },
	{ "Timedout job: ", parse_reset },
	{ ": reset started", parse_reset },
	{ "Xe has declared device ", parse_reset },
};

void p2p_kernel_log_add(struct p2p_kernel_log *log, const char *message)
{
	for (size_t i = 0; i < ELEMENTS(parsers); i++) {
		const char *at = strstr(message, parsers[i].marker);

		if (at) {
			parsers[i].parse(log, message, at);
			return;
		}
	}
}

/* Some faults are logged both by address and by stream, so the two counts are not added. */
static void raise_fault_count(struct p2p_facts *facts, p2p_address address, uint32_t count)
{
	struct p2p_function *fn = count ? p2p_facts_amend(facts, address) : NULL;

	if (fn)
		fn->iommu_faults = MAX(fn->iommu_faults, count);
}

/* A stream ID names a function only if no other domain has one at that place. */
static void assign_stream_faults(const struct p2p_log_entry *entry, struct p2p_facts *facts)
{
	p2p_address found = 0;
	size_t matches = 0;

	EACH(fn, facts->functions)
		if (((*fn)->address & 0xffff) == entry->logged.address) {
			found = (*fn)->address;
			matches++;
		}
	if (matches == 1)
		raise_fault_count(facts, found, entry->stream_faults);
}

void p2p_kernel_log_assign(const struct p2p_kernel_log *log, struct p2p_facts *facts)
{
	const struct p2p_id_range *skipped = &log->without_atomics;

	facts->host.arm |= log->has_smmu;
	for (size_t i = 0; i < log->count; i++) {
		const struct p2p_log_entry *entry = &log->entries[i];

		raise_fault_count(facts, entry->logged.address, entry->iommu_faults);
		if (entry->stream_faults)
			assign_stream_faults(entry, facts);

		struct p2p_logged logged = entry->logged;
		logged.iommu_faults = MAX(entry->iommu_faults, entry->stream_faults);
		for (size_t j = 0; j < entry->refusals; j++)
			P2P_APPEND(&facts->arena, logged.refused_peers, entry->refused_peers[j]);
		P2P_APPEND(&facts->arena, facts->log, logged);
	}
	EACH(fn, facts->functions) {
		if (!skipped->vendor || (*fn)->vendor != skipped->vendor ||
		    (*fn)->device != skipped->first)
			continue;

		struct p2p_logged *logged = p2p_facts_edit_log(facts, (*fn)->address);
		if (logged)
			logged->no_atomics = true;
	}
}

static int open_journal(const struct p2p_root *root, sd_journal **ret)
{
	if (root->path[0])
		return sd_journal_open_directory(ret, root->path, SD_JOURNAL_OS_ROOT);
	return sd_journal_open(ret, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);
}

void p2p_kernel_log_read_journal(struct p2p_kernel_log *log, const struct p2p_root *root,
				 const char *boot_id)
{
	AUTO(sd_journal_closep) sd_journal *journal = NULL;
	uint64_t since = log->read_until, time;
	char text[512];
	sd_id128_t boot;

	if (!boot_id || sd_id128_from_string(boot_id, &boot) < 0)
		return;
	if (open_journal(root, &journal) < 0)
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
		log->read_until = MAX(log->read_until, time);
		if (sd_journal_get_data(journal, "MESSAGE", &data, &size) < 0)
			continue;
		snprintf(text, sizeof(text), "%.*s", (int)MIN(size, sizeof(text)),
			 (const char *)data);
		p2p_kernel_log_add(log, text);
	}
}
