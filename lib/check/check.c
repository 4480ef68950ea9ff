/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "check/check.h"
#include "check/checks.h"

static void (*const checks[])(const struct p2p_inspection *in, struct p2p_findings *out) = {
	p2p_check_policy,   p2p_check_inventory,    p2p_check_gpu,       p2p_check_rebar,
	p2p_check_iommu,    p2p_check_acs,          p2p_check_isolation, p2p_check_route,
	p2p_check_refusal,  p2p_check_table_routes, p2p_check_driver,    p2p_check_nvidia,
	p2p_check_fabric,   p2p_check_table_links,  p2p_check_rdma,      p2p_check_library,
	p2p_check_link,     p2p_check_aer,          p2p_check_drift,     p2p_check_cmdline,
	p2p_check_firmware, p2p_check_advisory,     p2p_check_test,      p2p_check_group_tests,
	p2p_check_job,      p2p_check_job_paths,    p2p_check_job_rates, p2p_check_prepare,
};

struct p2p_findings p2p_run_checks(const struct p2p_inspection *in)
{
	struct p2p_findings findings = { .arena = in->arena };

	for (size_t i = 0; i < ELEMENTS(checks); i++)
		checks[i](in, &findings);
	return findings;
}
