/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <time.h>

#include "base/macro.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)
#define MSEC UINT64_C(1000) /* times are in microseconds */
#define SECOND (1000 * MSEC)
#define MINUTE (60 * SECOND)

/* A short string returned by value, to be used within one expression. */
struct p2p_label {
	char text[40];
};

struct p2p_label p2p_label(const char *format, ...) PRINTF(1, 2);

/* Reads a hexadecimal number, with or without 0x. Returns what follows it, or NULL. */
const char *p2p_scan_hex(const char *text, uint64_t max, uint64_t *ret);

/* These take the whole text, and say whether it was valid. */
bool p2p_parse_count(const char *text, uint64_t max, uint64_t *ret);
bool p2p_parse_size(const char *text, uint64_t *ret_bytes);    /* 32G, 32GB, 32 GiB: all binary */
bool p2p_parse_duration(const char *text, uint64_t *ret_usec); /* 500ms, 1.5s, 2min, 30 */

struct p2p_label p2p_size_label(uint64_t bytes);

/* Orders dotted versions by their numbers: 6.1.0-59 is before 6.12. */
int p2p_version_compare(const char *a, const char *b);

/* Microseconds since boot, including suspend. Every process sees the same value. */
uint64_t p2p_now(void);

/* Microseconds on any other clock. */
uint64_t p2p_clock(clockid_t clock);
