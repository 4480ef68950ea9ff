/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One all-reduce by NCCL or RCCL, with a new process for each of the library's GPUs. */

#include "trial/open.h"
#include "trial/watch.h"

/* Its result is skipped if the run was cut short, or a GPU could not be opened. */
struct p2p_attempt p2p_all_reduce(struct p2p_test_run *run, const struct p2p_library *library,
				  struct p2p_strings environment, struct p2p_watch *watch);

/* What is wrong with it. It must have failed, or have left a path unused. */
enum p2p_job_symptom p2p_attempt_symptom(const struct p2p_attempt *attempt);
