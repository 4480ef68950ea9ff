/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/* Chooses the GPUs, and works out the rest. It fails as p2p_launch_choose_gpus() does. */
int p2p_launch_plan(const struct p2p_job_host *host, const struct p2p_job_data *data,
		    const struct p2p_launch_request *request, struct p2p_launch *ret,
		    struct p2p_error *err);
