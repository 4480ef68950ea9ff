/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/settings.h"
#include "job/level.h"

static size_t count_in_job(const struct p2p_launch *launch, struct p2p_devices gpus)
{
	size_t count = 0;

	EACH(gpu, gpus)
		count += p2p_launch_has(launch, (*gpu)->label);
	return count;
}

static bool raises_level(const struct p2p_job_setting *setting)
{
	return setting->symptoms == 1U << P2P_SYMPTOM_UNUSED;
}

/*
 * A fault of the library or the runtime shows on any of their GPUs. A route's fault concerns the
 * jobs that could take it, and a faster level only those whose every route was tested.
 */
static bool applies(const struct p2p_launch *launch, const struct p2p_job_setting *setting,
		    const struct p2p_tested_group *group)
{
	size_t tested = count_in_job(launch, group->gpus);

	if (raises_level(setting))
		return tested == launch->gpus.count;
	return setting->limits ? tested >= 2 : streq(group->test->library, launch->library);
}

/* A capture is anybody's text, so only the settings that `test` tries are believed. */
static struct p2p_strings find_tested(const struct p2p_launch *launch)
{
	const struct p2p_inspection *in = launch->host->in;
	struct p2p_strings found = {};

	EACH(tested, in->tests.located)
		EACH(assignment, tested->transfer->environment)
			if (p2p_job_setting_find(launch->data, *assignment) &&
			    p2p_launch_has(launch, tested->gpu->label))
				found = p2p_environment_with(in->arena, found, *assignment);
	EACH(group, in->groups)
		EACH(assignment, group->test->environment) {
			const struct p2p_job_setting *setting =
				p2p_job_setting_find(launch->data, *assignment);

			if (setting && applies(launch, setting, group))
				found = p2p_environment_with(in->arena, found, *assignment);
		}
	return found;
}

static void set_ipc_mode(struct p2p_launch *launch)
{
	const struct p2p_inspection *in = launch->host->in;
	const char *assignment = "HSA_ENABLE_IPC_MODE_LEGACY=0";

	if (!streq(launch->library, "rccl") || in->host->amdgpu_version ||
	    p2p_environment_get(launch->settings, assignment))
		return;
	if (p2p_source_provides(in, P2P_PROVIDES_DRIVERS))
		p2p_launch_require(
			launch, assignment,
			"this amdgpu is the kernel's own, with which processes can share GPU memory only by dma-buf. ROCm 6 and some images ask for the legacy way.");
	else
		p2p_launch_note(launch,
				"If amdgpu is the kernel's own, and not AMD's DKMS driver, add %s.",
				assignment);
}

void p2p_launch_find_settings(struct p2p_launch *launch)
{
	if (launch->gpus.count < 2)
		return;

	const struct p2p_strings tested = find_tested(launch);
	EACH(assignment, tested)
		if (!startswith(*assignment, "NCCL_P2P_"))
			p2p_launch_require(launch, *assignment,
					   p2p_launch_tested_reason(launch, *assignment));
	set_ipc_mode(launch);
	p2p_launch_set_level(launch, tested);
}
