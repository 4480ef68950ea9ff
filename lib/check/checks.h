/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* The checks, a file each. A check adds its findings to `out`, and touches nothing else. */

#include "check/finding.h"
#include "check/inspection.h"

void p2p_check_acs(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_isolation(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_advisory(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_aer(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_cmdline(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_drift(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_driver(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_fabric(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_firmware(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_gpu(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_group_tests(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_inventory(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_iommu(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_job(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_job_paths(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_job_rates(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_library(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_link(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_nvidia(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_policy(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_prepare(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_rdma(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_rebar(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_refusal(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_route(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_table_links(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_table_routes(const struct p2p_inspection *in, struct p2p_findings *out);
void p2p_check_test(const struct p2p_inspection *in, struct p2p_findings *out);
