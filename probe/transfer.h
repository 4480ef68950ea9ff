/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* Moves, checks and times data within one process. */

#include "end.h"

/* Commands. They tell the total `rate` in MB/s. */
void transfer_write(const char **words);
void transfer_read(const char **words);
void transfer_copy(const char **words); /* it tells a small copy's `latency` too */

/* Starts a kernel on this GPU that moves a whole buffer. */
void transfer_launch(struct gpu *gpu, uint64_t *to, const uint64_t *from);

/* Repeats a move of so many bytes for a moment, and tells its rate. */
void transfer_time(void (*move_once)(const void *userdata), const void *userdata, uint64_t bytes);
