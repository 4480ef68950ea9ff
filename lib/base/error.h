/* SPDX-License-Identifier: GPL-2.0-or-later */

#pragma once

#include <errno.h>

#include "base/macro.h"

/* The code is for the caller, the text for the operator. */
struct p2p_error {
	int code;
	char text[1024];
};

/* The text may quote a file or a device: it is made safe to print. */
void p2p_error_set(struct p2p_error *err, int code, const char *format, ...) PRINTF(3, 4);

/* Fills `err` and yields the code, a negative errno. */
#define p2p_fail(err, errno_code, ...)                                                             \
	({                                                                                         \
		int code_ = (errno_code);                                                          \
		p2p_error_set(err, code_, __VA_ARGS__);                                            \
		code_ < 0 ? code_ : -EIO;                                                          \
	})

#define p2p_fail_memory(err) p2p_fail(err, -ENOMEM, "out of memory")
