/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "check/inspection.h"

/* What NCCL or RCCL needs to use P2P on this pair's route, in a job on all GPUs; or NULL. */
const char *p2p_library_environment(const struct p2p_inspection *in, const struct p2p_pair *pair);

/* Who needs that setting, as the subject of a sentence. */
const char *p2p_library_subject(const struct p2p_inspection *in, const struct p2p_pair *pair);
