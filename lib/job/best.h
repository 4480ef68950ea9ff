/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/host.h"

/*
 * The best `count` of the GPUs among which no two are unlike, by address; none if there are not so
 * many. Up to about 16 GPUs they are the very best, and beyond that the best that a search of
 * limited length finds.
 */
struct p2p_job_gpus p2p_job_best(const struct p2p_job_host *host, struct p2p_job_gpus gpus,
				 size_t count);
