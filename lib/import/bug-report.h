/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "import/nvidia-smi.h"
#include "import/smi-matrix.h"
#include "source/kernel-log.h"

/* What nvidia-bug-report.log holds besides lspci output. Pasted kernel messages work too. */
struct p2p_bug_report {
	bool cmdline_follows, in_fabric_manager;
	enum {
		P2P_LOG_THIS_BOOT,
		P2P_LOG_SCANNED_THIS_BOOT, /* the script copies NVIDIA's lines from several logs, */
		P2P_LOG_SCANNED_ANY_BOOT,  /* and most of those span reboots */
	} section;
	struct p2p_kernel_log any_boot;
	struct p2p_nvidia_smi smi;
	struct p2p_smi_matrix matrix;

	/* From the last boot in the log. */
	struct p2p_boot_log {
		const char *cmdline;
		enum p2p_iommu default_domain;
		bool groups, has_messages;
		struct p2p_kernel_log log;
	} boot;
	struct p2p_boot_log earlier_files; /* a boot that starts in a later file leaves these */
};

void p2p_bug_report_line(struct p2p_bug_report *report, struct p2p_facts *facts, const char *line);

/* `groups`: whether lspci showed any IOMMU group. */
void p2p_bug_report_finish(const struct p2p_bug_report *report, struct p2p_facts *facts,
			   bool groups);
