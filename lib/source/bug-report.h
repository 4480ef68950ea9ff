/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "source/kernel-log.h"

/* What nvidia-bug-report.log holds besides lspci output. Pasted kernel messages work too. */
struct p2p_bug_report {
	bool cmdline_follows;
	const char *logged_cmdline;
	enum p2p_iommu default_domain;
	bool groups;
	struct p2p_faults faults;
};

void p2p_bug_report_line(struct p2p_bug_report *report, struct p2p_snapshot *snap,
			 const char *line);

/* `groups`: whether lspci showed any IOMMU group. */
void p2p_bug_report_finish(const struct p2p_bug_report *report, struct p2p_snapshot *snap,
			   bool groups);
