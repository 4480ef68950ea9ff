/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The names of checks, severities and verdicts. They are public interface: never rename one. */

/* In the order in which findings are worth acting on. */
enum p2p_check {
	P2P_CHECK_POLICY,
	P2P_CHECK_INVENTORY,
	P2P_CHECK_GPU,
	P2P_CHECK_REBAR,
	P2P_CHECK_IOMMU,
	P2P_CHECK_ACS,
	P2P_CHECK_ROUTE,
	P2P_CHECK_DRIVER,
	P2P_CHECK_FABRIC,
	P2P_CHECK_RDMA,
	P2P_CHECK_LIBRARY,
	P2P_CHECK_LINK,
	P2P_CHECK_AER,
	P2P_CHECK_DRIFT,
	P2P_CHECK_CMDLINE,
	P2P_CHECK_FIRMWARE,
	P2P_CHECK_ADVISORY,
	P2P_CHECK_TEST,
	P2P_CHECK_JOB,
	P2P_CHECK_PREPARE,
};

/* The worst severity among a machine's findings is its state, where info is called ok. */
enum p2p_severity {
	P2P_INFO,
	P2P_WARN,
	P2P_UNSURE,
	P2P_FAIL,
};

/* What the owner of two devices will get. Where several apply, the latest here holds. */
enum p2p_verdict {
	P2P_VERDICT_GOOD,
	P2P_VERDICT_UNKNOWN,
	P2P_VERDICT_DEGRADED,
	P2P_VERDICT_UNSAFE,
	P2P_VERDICT_REFUSED,
};

extern const char *const p2p_verdict_names[];
extern const char *const p2p_check_names[];
extern const char *const p2p_severity_names[];
extern const char *const p2p_state_names[];
