/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/launch.h"

/*
 * Sets the launch's GPUs and library. Fails with ENODEV for a name that is no GPU's, and with
 * ERANGE if the machine cannot meet the request.
 */
int p2p_launch_choose_gpus(struct p2p_launch *launch, const struct p2p_launch_request *request,
			   struct p2p_error *err);
