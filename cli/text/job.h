/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "cli.h"

/* Which library a job's log shows, and how it connected the GPUs. Nothing without a log. */
void print_job(struct cli *cli);
