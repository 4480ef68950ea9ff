/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "job/host.h"
#include "model/library.h"

/* As p2p_pair_level(), but the two levels of a Broadcom switch are one, as they are to NCCL. */
enum p2p_level p2p_job_distance(const struct p2p_job_host *host, const struct p2p_pair *pair);
