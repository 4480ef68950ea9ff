/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include "config/data.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The shipped data, loaded once. */
const struct p2p_data *fuzz_data(void);

/* A copy that parsers may change, with a NUL after it. */
struct p2p_buffer fuzz_buffer(const uint8_t *data, size_t size);

/* Parses a file, then runs every check on it and makes the report: bad input may bite late. */
void fuzz_file(struct p2p_buffer *text, const char *cmdline);
