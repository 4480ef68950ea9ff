/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "diagnose.h"
#include "check/check.h"
#include "judge/history.h"
#include "judge/judge.h"
#include "report/build.h"

/* Only what the report shows is looked up. */
static const char **name_devices(const struct p2p_inspection *in, struct p2p_names *names)
{
	const char **found = p2p_alloc(in->arena, in->snap->devices.count, sizeof(*found));

	if (!found)
		return NULL;
	EACH(dev, in->snap->devices)
		if (in->shown[dev->index])
			found[dev->index] =
				p2p_names_lookup(names, &in->inputs.data->hardware, dev->fn);
	p2p_names_close_database(names);
	return found;
}

int p2p_diagnose(struct p2p_arena *arena, const struct p2p_inputs *inputs, struct p2p_names *names,
		 struct p2p_diagnosis *ret, struct p2p_error *err)
{
	struct p2p_diagnosis diagnosis = {};
	const struct p2p_inspection *in = &diagnosis.inspection;
	struct p2p_results judged;

	if (p2p_inspection_init(&diagnosis.inspection, arena, inputs) < 0)
		return p2p_fail_memory(err);

	const struct p2p_findings findings = p2p_run_checks(in);
	if (p2p_judge(in, &findings, &judged) < 0)
		return p2p_fail_memory(err);

	const struct p2p_findings history = p2p_check_history(in, &judged);
	diagnosis.results = p2p_results_with(in, &judged, &history);
	diagnosis.cure = p2p_cure_make(in, &diagnosis.results);
	diagnosis.names = name_devices(in, names);
	if (arena->failed)
		return p2p_fail_memory(err);
	diagnosis.report =
		p2p_report_build(in, &diagnosis.results, &diagnosis.cure, diagnosis.names);
	if (arena->failed)
		return p2p_fail_memory(err);
	*ret = diagnosis;
	return 0;
}
