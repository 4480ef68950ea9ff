/* SPDX-License-Identifier: GPL-2.0-or-later */

#include "source/capture.h"
#include "cli.h"

int verb_capture(struct cli *cli)
{
	const struct p2p_request request = { .intent = P2P_INTENT_LOOK, .read_all = true };
	struct p2p_snapshot *none = NULL;
	int status = load_configuration(cli, &none) ?: run_pass(cli, request, NULL);

	if (status)
		return status;

	const struct p2p_snapshot *snap = cli->pass->snap;
	AUTO(json_object_putp) json_object *capture = p2p_capture_make(snap);
	status = print_json(capture);
	if (snap->incomplete)
		return complain(EXIT_UNKNOWN, "the capture is incomplete: %s", snap->incomplete);
	EACH(step, cli->pass->inspection.plan)
		if (step->port->regs.type == P2P_TYPE_UNKNOWN && !step->port->regs.gone)
			return complain(
				EXIT_UNKNOWN,
				"the capture lacks most registers, which only root can read; try sudo");
	return status;
}
