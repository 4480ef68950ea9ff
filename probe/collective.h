/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

/* One rank of an all-reduce, by the real NCCL or RCCL. */

#include "runtime.h"

/* Tells the library's `version`, and each setting that it has `inherited`. */
const struct runtime *collective_load(bool is_amd);

/* Commands, in this order. Only rank 0 gets the first, which tells a `handle`. */
void collective_make_id(const char **words);
void collective_join(const char **words);
void collective_all_reduce(const char **words); /* tells the `rate` of the largest size */
