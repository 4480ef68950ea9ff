/* SPDX-License-Identifier: GPL-2.0-or-later */

#include <ctype.h>

#include "boot/cmdline.h"
#include "source/bug-report.h"
#include "source/host.h"

static void parse_kernel_message(struct p2p_bug_report *report, struct p2p_snapshot *snap,
				 const char *line)
{
	const char *at = strstr(line, "Linux version ");
	const char *version = at ? at + strlen("Linux version ") : "";

	/* A log may span several boots. The last is the one that lspci saw. */
	if (isdigit((uint8_t)version[0])) {
		struct p2p_label word = p2p_label("%.*s", (int)strcspn(version, " "), version);

		snap->host.kernel = p2p_import(&snap->arena, word.text);
		if (!startswith(line, "Linux version ")) /* that is /proc/version */
			*report = (struct p2p_bug_report){};
	} else if ((at = strstr(line, "ommand line: "))) {
		if (strstr(line, "Kernel command line: ") || strstr(line, "] Command line: "))
			report->logged_cmdline =
				p2p_import(&snap->arena, at + strlen("ommand line: "));
	} else if ((at = strstr(line, "iommu: Default domain type: "))) {
		report->default_domain =
			strstr(at, "Passthrough") ? P2P_IOMMU_PASSTHROUGH : P2P_IOMMU_TRANSLATED;
	} else if (strstr(line, "Adding to iommu group")) {
		report->groups = true;
	} else {
		p2p_faults_add_message(&report->faults, line);
	}
}

void p2p_bug_report_line(struct p2p_bug_report *report, struct p2p_snapshot *snap, const char *line)
{
	if (startswith(line, "*** ") || startswith(line, "____")) {
		if (!startswith(line, "*** ls:"))
			report->cmdline_follows = streq(line, "*** /proc/cmdline");
	} else if (report->cmdline_follows && line[0]) {
		snap->host.cmdline = p2p_import(&snap->arena, line);
		report->cmdline_follows = false;
	} else if (line[0]) {
		p2p_host_parse_cpu_line(&snap->host, line);
		p2p_host_parse_nvidia_line(&snap->host, &snap->arena, line);
		parse_kernel_message(report, snap, line);
	}
}

static enum p2p_iommu iommu_mode(const struct p2p_bug_report *report, struct p2p_snapshot *snap,
				 bool groups)
{
	AUTO(p2p_arena_done) struct p2p_arena arena = {};
	struct p2p_cmdline line = p2p_cmdline_parse(&arena, snap->host.cmdline);
	enum p2p_fact passthrough = p2p_cmdline_passthrough(&arena, line, NULL);

	/* The default domain is logged even with no IOMMU at work. Only groups show that one is. */
	if (!groups && !report->groups && !report->faults.count)
		return report->default_domain ||
				       p2p_cmdline_has(&arena, line, "iommu=off") == P2P_YES
			       ? P2P_IOMMU_OFF
			       : P2P_IOMMU_UNKNOWN;
	if (report->default_domain)
		return report->default_domain;
	/* Faults are what wraps a log, and passthrough has none. */
	if (!passthrough)
		return report->faults.count ? P2P_IOMMU_TRANSLATED : P2P_IOMMU_UNKNOWN;
	return passthrough == P2P_YES ? P2P_IOMMU_PASSTHROUGH : P2P_IOMMU_TRANSLATED;
}

void p2p_bug_report_finish(const struct p2p_bug_report *report, struct p2p_snapshot *snap,
			   bool groups)
{
	snap->host.cmdline = snap->host.cmdline ?: report->logged_cmdline;
	snap->host.iommu_present = snap->host.cmdline && (groups || report->groups);
	p2p_faults_assign(&report->faults, snap);

	enum p2p_iommu mode = iommu_mode(report, snap, groups);
	EACH(dev, snap->devices)
		(*dev)->iommu = mode;
}
