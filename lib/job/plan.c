/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "job/plan.h"
#include "job/choose.h"
#include "job/container.h"
#include "job/devices.h"
#include "job/nics.h"
#include "job/own-settings.h"
#include "job/settings.h"

static void repeat_advisory(struct p2p_launch *launch, const struct p2p_advisory *advisory)
{
	EACH(finding, launch->host->report->findings)
		if (streq(finding->code, advisory->code) &&
		    p2p_launch_has(launch, finding->device) &&
		    p2p_launch_has(launch, finding->peer)) {
			p2p_launch_note(launch, "%s %s", finding->summary, finding->remedy);
			return;
		}
}

/* A program's own peer code is known to fail only over PCIe. */
static void note_programs(struct p2p_launch *launch)
{
	bool uses_pcie = false;

	EACH_JOB_PAIR(pair, launch)
		uses_pcie |= pair->judged->transport == P2P_TRANSPORT_PCIE || pair->judged->hazard;
	EACH(program, launch->data->programs)
		if (program->topic == P2P_TOPIC_PEER_CODE && uses_pcie)
			p2p_launch_note(launch, "%s Source: %s", program->text, program->source);
		else if (program->topic == P2P_TOPIC_UUID && launch->uses_uuids &&
			 launch->numbers.count)
			p2p_launch_note(launch, "%s %s Source: %s", program->text,
					p2p_join(launch->host->arena, launch->numbers, " "),
					program->source);
	EACH(advisory, launch->host->in->inputs.data->advisories)
		if (advisory->for_jobs)
			repeat_advisory(launch, advisory);
}

int p2p_launch_plan(const struct p2p_job_host *host, const struct p2p_job_data *data,
		    const struct p2p_launch_request *request, struct p2p_launch *ret,
		    struct p2p_error *err)
{
	struct p2p_launch launch = { host, data, request->launcher };

	int r = p2p_launch_choose_gpus(&launch, request, err);
	if (r < 0)
		return r;
	p2p_launch_read_own_settings(&launch);
	p2p_launch_name_devices(&launch);
	p2p_launch_find_settings(&launch);
	p2p_launch_set_nics(&launch);
	p2p_launch_carry_own_settings(&launch);
	p2p_launch_equip_container(&launch);
	note_programs(&launch);
	if (host->arena->failed)
		return p2p_fail_memory(err);
	*ret = launch;
	return 0;
}
