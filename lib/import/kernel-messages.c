/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "cmdline/cmdline.h"
#include "import/format.h"
#include "import/paste.h"
#include "source/kernel-log.h"

/* What the messages of one boot say. */
struct boot {
	const char *cmdline;
	enum p2p_iommu default_domain;
	bool groups, has_messages, has_ellipsis;
	bool is_whole; /* it runs, unfiltered, past the point at which groups are logged */
	struct p2p_kernel_log log;
};

struct parser {
	/* A bug report also has NVIDIA's lines from several logs, most of which span reboots. */
	enum {
		THIS_BOOT,
		SCANNED_THIS_BOOT,
		SCANNED_ANY_BOOT,
	} section;
	bool in_dmesg; /* a bug report's section, which is never filtered */
	struct p2p_kernel_log any_boot;
	struct boot boot;          /* the last in the log */
	struct boot earlier_files; /* still counts when a boot starts in a later file */
};

/* dmesg -t, and lines picked out by hand, have neither a time nor a sender. */
static bool is_kernel_message(const char *line)
{
	static const char *const markers[] = {
		" kernel: ",      "NVRM: ",   "DMAR: ",
		"AMD-Vi: ",       "amdgpu: ", "PCIe Bus Error: ",
		"Linux version ", "arm-smmu", "iommu: Default domain type: ",
		"amdgpu 0000:",   ": [drm] ", NULL,
	};

	return contains_any(line, markers) || p2p_paste_starts_with_timestamp(line);
}

static void parse_kernel_message(struct parser *p, struct p2p_facts *facts, const char *line)
{
	const char *at = strstr(line, "Linux version ");
	const char *version = at ? at + strlen("Linux version ") : "";
	const char *cmdline = strstr(line, "ommand line: "); /* with a capital C or a small one */
	const char *domain = strstr(line, "iommu: Default domain type: ");

	/* A log may span several boots. The last is the one that lspci saw. */
	if (isdigit((uint8_t)version[0])) {
		struct p2p_label word = p2p_label("%.*s", (int)strcspn(version, " "), version);

		facts->host.kernel = p2p_import(&facts->arena, word.text);
		if (!startswith(line, "Linux version ")) { /* that is /proc/version */
			p->boot = p->earlier_files;
			p->boot.has_messages = true;
		}
	} else if (cmdline) {
		if (strstr(line, "Kernel command line: ") || strstr(line, "] Command line: "))
			p->boot.cmdline =
				p2p_import(&facts->arena, cmdline + strlen("ommand line: "));
	} else if (domain) {
		p->boot.default_domain = strstr(domain, "Passthrough") ? P2P_IOMMU_PASSTHROUGH
								       : P2P_IOMMU_TRANSLATED;
		if (p->earlier_files.default_domain &&
		    p->earlier_files.default_domain != p->boot.default_domain)
			facts->incomplete =
				"two files show different IOMMU modes, so they are of different boots";
	} else if (strstr(line, "Adding to iommu group")) {
		p->boot.groups = true;
	} else if (strstr(line, "Freeing unused kernel")) {
		p->boot.is_whole = !p->boot.has_ellipsis;
	} else if (streq(line, "...") || streq(line, "[...]")) {
		p->boot.has_ellipsis = true;
	} else {
		p2p_kernel_log_add(&p->boot.log, line);
	}
}

static void follow_section(struct parser *p, const char *line)
{
	bool in_scan = p->section != THIS_BOOT;
	bool names_a_log = startswith(line, "journalctl -b -") || startswith(line, "/var/log/");

	if (startswith(line, "____")) {
		p->boot.is_whole |= p->in_dmesg && p->boot.default_domain && !p->boot.has_ellipsis;
		p->in_dmesg = false;
	} else if (streq(line, "dmesg:") || streq(line, "/bin/dmesg:") ||
		   streq(line, "/usr/bin/dmesg:")) {
		p->in_dmesg = true;
	}

	if (startswith(line, "____"))
		p->section = THIS_BOOT;
	else if (in_scan && startswith(line, "journalctl -b -0"))
		p->section = SCANNED_THIS_BOOT;
	else if (startswith(line, "Scanning kernel log files") || (in_scan && names_a_log))
		p->section = SCANNED_ANY_BOOT;
	else if (!in_scan)
		p->boot.has_messages |= p->in_dmesg;
}

static int parse(struct p2p_reading *reading, void *state, const char *line)
{
	struct parser *p = state;

	follow_section(p, line);
	if (p->section == SCANNED_ANY_BOOT) {
		p2p_kernel_log_add(&p->any_boot, line);
		return P2P_LINE_TAKEN;
	}
	parse_kernel_message(p, reading->facts, line);
	return P2P_LINE_PASSED_ON;
}

static int end_file(struct p2p_reading *reading, void *state)
{
	struct parser *p = state;

	p->earlier_files = p->boot;
	p->section = THIS_BOOT;
	p->in_dmesg = false;
	return 0;
}

static void assign_logs(const struct parser *p, struct p2p_facts *facts)
{
	p2p_kernel_log_assign(&p->boot.log, facts);
	if (p->boot.has_messages || p->boot.log.count)
		facts->source.provides |= P2P_PROVIDES_KERNEL_LOG;
	for (size_t i = 0; i < p->any_boot.count; i++) {
		const struct p2p_logged *earlier = &p->any_boot.entries[i].logged;

		struct p2p_logged *logged = p2p_facts_edit_log(facts, earlier->address);

		if (!logged)
			return;
		logged->fell_off_bus_earlier = earlier->fell_off_bus;
		logged->earlier_xids = earlier->xids;
	}
}

/* The first function is the processor's own. The other maker's parameter does nothing. */
static bool turns_own_iommu_off(struct p2p_arena *arena, struct p2p_cmdline line,
				const struct p2p_facts *facts)
{
	uint16_t vendor = facts->functions.count ? facts->functions.items[0]->vendor : 0;

	if (vendor == P2P_VENDOR_INTEL)
		return p2p_cmdline_has(arena, line, "intel_iommu=off") == P2P_YES;
	return vendor == P2P_VENDOR_AMD_CPU &&
	       p2p_cmdline_has(arena, line, "amd_iommu=off") == P2P_YES;
}

static enum p2p_iommu iommu_mode(const struct parser *p, struct p2p_facts *facts)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_cmdline line = p2p_cmdline_parse(&arena, facts->host.cmdline);
	enum p2p_tristate passthrough = p2p_cmdline_passthrough(&arena, line, NULL);

	/*
	 * The default domain is logged even with no IOMMU at work, and only groups show that one
	 * is. But their absence means something only in a whole log.
	 */
	if (!facts->host.iommu_groups && !p->boot.log.has_iommu_faults) {
		if (p2p_cmdline_has(&arena, line, "iommu=off") == P2P_YES)
			return P2P_IOMMU_OFF;
		if (!p->boot.default_domain)
			return P2P_IOMMU_UNKNOWN;
		if (p->boot.is_whole || turns_own_iommu_off(&arena, line, facts))
			return P2P_IOMMU_OFF;
	}
	if (p->boot.default_domain)
		return p->boot.default_domain;
	/* A flood of faults can push the boot messages out of the log. Passthrough causes none. */
	if (passthrough == P2P_UNKNOWN)
		return p->boot.log.has_iommu_faults ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
	return passthrough == P2P_YES ? P2P_IOMMU_PASSTHROUGH : P2P_IOMMU_TRANSLATED;
}

static int finish(struct p2p_reading *reading, void *state)
{
	const struct parser *p = state;
	struct p2p_facts *facts = reading->facts;

	if (!facts->host.cmdline)
		facts->host.cmdline = p->boot.cmdline;
	facts->host.iommu_groups |= p->boot.groups;
	facts->host.iommu_present = facts->host.cmdline && facts->host.iommu_groups;

	enum p2p_iommu mode = iommu_mode(p, facts);
	EACH(fn, facts->functions)
		(*fn)->iommu = mode;
	assign_logs(p, facts);
	return 0;
}

const struct p2p_format p2p_format_kernel_messages = {
	.detect = is_kernel_message,
	.source = P2P_EXCERPT_SOURCE,
	.state_size = sizeof(struct parser),
	.parse = parse,
	.end_file = end_file,
	.finish = finish,
};
