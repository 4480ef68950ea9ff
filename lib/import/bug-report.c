/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "cmdline/cmdline.h"
#include "import/bug-report.h"
#include "import/paste.h"
#include "source/drivers.h"
#include "source/host.h"

static void parse_kernel_message(struct p2p_bug_report *report, struct p2p_facts *facts,
				 const char *line)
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
			report->boot = report->earlier_files;
			report->boot.has_messages = true;
		}
	} else if (cmdline) {
		if (strstr(line, "Kernel command line: ") || strstr(line, "] Command line: "))
			report->boot.cmdline =
				p2p_import(&facts->arena, cmdline + strlen("ommand line: "));
	} else if (domain) {
		report->boot.default_domain = strstr(domain, "Passthrough") ? P2P_IOMMU_PASSTHROUGH
									    : P2P_IOMMU_TRANSLATED;
		if (report->earlier_files.default_domain &&
		    report->earlier_files.default_domain != report->boot.default_domain)
			facts->incomplete =
				"two files show different IOMMU modes, so they are of different boots";
	} else if (strstr(line, "Adding to iommu group")) {
		report->boot.groups = true;
	} else {
		p2p_kernel_log_add(&report->boot.log, line);
	}
}

static void follow_section(struct p2p_bug_report *report, const char *line)
{
	bool in_scan = report->section != P2P_LOG_THIS_BOOT;
	bool names_a_log = startswith(line, "journalctl -b -") || startswith(line, "/var/log/");

	if (startswith(line, "____"))
		report->section = P2P_LOG_THIS_BOOT;
	else if (in_scan && startswith(line, "journalctl -b -0"))
		report->section = P2P_LOG_SCANNED_THIS_BOOT;
	else if (startswith(line, "Scanning kernel log files") || (in_scan && names_a_log))
		report->section = P2P_LOG_SCANNED_ANY_BOOT;
	else if (!in_scan)
		report->boot.has_messages |= streq(line, "dmesg:");
}

/* The fabric manager's status is in a bug report, as systemctl gives it. */
static void parse_unit_status(struct p2p_bug_report *report, struct p2p_host *host,
			      const char *line)
{
	if (strstr(line, ".service - "))
		report->in_fabric_manager = strstr(line, "nvidia-fabricmanager.service - ");
	else if (report->in_fabric_manager && startswith(line, "Active: "))
		host->fabric_manager = p2p_tristate(startswith(line, "Active: active"));
	else if (startswith(line, "Unit nvidia-fabricmanager.service could not be found"))
		host->fabric_manager = P2P_NO;
}

void p2p_bug_report_line(struct p2p_bug_report *report, struct p2p_facts *facts, const char *line)
{
	if (!line[0])
		return;
	if (line[0] == P2P_FILE_SEPARATOR) {
		report->earlier_files = report->boot;
		report->section = P2P_LOG_THIS_BOOT;
		report->cmdline_follows = false;
		return;
	}
	follow_section(report, line);
	if (startswith(line, "*** ") || startswith(line, "____")) {
		if (!startswith(line, "*** ls:"))
			report->cmdline_follows = streq(line, "*** /proc/cmdline");
	} else if (report->cmdline_follows) {
		facts->host.cmdline = p2p_import(&facts->arena, line);
		report->cmdline_follows = false;
	} else if (report->section == P2P_LOG_SCANNED_ANY_BOOT) {
		p2p_kernel_log_add(&report->any_boot, line);
	} else {
		p2p_host_parse_cpu_line(&facts->host, line);
		p2p_drivers_parse_nvidia_line(&facts->host, &facts->arena, line);
		p2p_nvidia_smi_line(&report->smi, facts, line);
		p2p_smi_matrix_line(&report->matrix, facts, line);
		parse_unit_status(report, &facts->host, line);
		parse_kernel_message(report, facts, line);
	}
}

static void assign_logs(const struct p2p_bug_report *report, struct p2p_facts *facts)
{
	p2p_kernel_log_assign(&report->boot.log, facts);
	if (report->boot.has_messages || report->boot.log.count)
		facts->source.provides |= P2P_PROVIDES_KERNEL_LOG;
	for (size_t i = 0; i < report->any_boot.count; i++) {
		const struct p2p_logged *earlier = &report->any_boot.entries[i].logged;

		struct p2p_logged *logged = p2p_facts_edit_log(facts, earlier->address);

		if (!logged)
			return;
		logged->fell_off_bus_earlier = earlier->fell_off_bus;
		logged->earlier_xids = earlier->xids;
	}
}

static enum p2p_iommu iommu_mode(const struct p2p_bug_report *report, struct p2p_facts *facts,
				 bool groups)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_cmdline line = p2p_cmdline_parse(&arena, facts->host.cmdline);
	enum p2p_tristate passthrough = p2p_cmdline_passthrough(&arena, line, NULL);

	/* The default domain is logged even with no IOMMU at work. Only groups show that one is. */
	if (!groups && !report->boot.groups && !report->boot.log.has_iommu_faults) {
		if (report->boot.default_domain ||
		    p2p_cmdline_has(&arena, line, "iommu=off") == P2P_YES)
			return P2P_IOMMU_OFF;
		return P2P_IOMMU_UNKNOWN;
	}
	if (report->boot.default_domain)
		return report->boot.default_domain;
	/* A flood of faults can push the boot messages out of the log. Passthrough causes none. */
	if (passthrough == P2P_UNKNOWN)
		return report->boot.log.has_iommu_faults ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
	return passthrough == P2P_YES ? P2P_IOMMU_PASSTHROUGH : P2P_IOMMU_TRANSLATED;
}

void p2p_bug_report_finish(const struct p2p_bug_report *report, struct p2p_facts *facts,
			   bool groups)
{
	if (!facts->host.cmdline)
		facts->host.cmdline = report->boot.cmdline;
	facts->host.iommu_groups = groups || report->boot.groups;
	facts->host.iommu_present = facts->host.cmdline && facts->host.iommu_groups;

	enum p2p_iommu mode = iommu_mode(report, facts, groups);
	EACH(fn, facts->functions)
		(*fn)->iommu = mode;
	p2p_nvidia_smi_assign(&report->smi, facts);
	assign_logs(report, facts);
}
